"""Run notebooks with papermill and render them; the command line."""
