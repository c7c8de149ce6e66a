"""What the lattice is compared with: pixel Gaussians, embedded HMMs, binary patterns."""
