"""The work behind the notebook segment_recording, which never holds all of a study at once."""
