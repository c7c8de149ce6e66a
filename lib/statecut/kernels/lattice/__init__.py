"""The inner loops of lattice HMMs and of image features."""
