"""Run notebooks with papermill and render them; the command line."""

# What the runner and a running notebook agree on.
METRICS_KEY = "statecut_metrics"
OUTPUT_VARIABLE = "STATECUT_OUTPUT_FOLDER"


class UsageError(ValueError):
    """A request that cannot be run, with a message for the person who made it."""
