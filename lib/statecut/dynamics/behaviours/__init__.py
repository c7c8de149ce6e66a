"""The level above the linear systems: stretches in which the same shapes recur."""
