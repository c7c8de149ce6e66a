"""Separable lattice HMMs, their baselines, image features and the classifier."""
