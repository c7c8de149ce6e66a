"""What both halves need: validation, threads, progress and saving."""
