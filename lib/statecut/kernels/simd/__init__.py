"""Eight numbers at a time, and the small matrix algebra that is built on them."""
