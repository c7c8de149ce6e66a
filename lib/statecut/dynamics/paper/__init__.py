"""Kawashima and Matsuyama's hierarchical clustering, as published."""
