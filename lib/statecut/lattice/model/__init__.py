"""The separable lattice HMM of Kurata et al.: its training and its alignment."""
