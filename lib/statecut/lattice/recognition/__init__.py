"""The classifier and its default recogniser, built on the lattice HMM."""
