"""The inner loops of linear and switching dynamical systems."""
