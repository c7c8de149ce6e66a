"""Run notebooks with papermill and render them; the command line."""

# What the runner and a running notebook agree on.
METRICS_KEY = "statecut_metrics"
LEAD_KEY = "statecut_lead"  # marks an output that the page puts first: "finding" or "verdicts"
SCORE = "held_out_score"  # the metric by which a sweep's page marks its best run
NOT_TRIED = "not tried yet"  # of an exercise: recorded, but no result for the index to show
LEGIBLE_SCALE = 0.75  # a picture shrinks no further: a 9-point label is still 9 pixels high
OUTPUT_VARIABLE = "STATECUT_OUTPUT_FOLDER"


class UsageError(ValueError):
    """A request that cannot be run, with a message for the person who made it."""


class WriteError(OSError):
    """A sound request whose results could not be written."""
