"""Linear dynamical systems, their clustering, and the hybrid system built on them."""
