"""The default clustering: intervals are merged by their marginal likelihood."""
