"""Inference on Markov and semi-Markov chains, which both halves share."""
