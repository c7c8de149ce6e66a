"""What a labelling says: bouts, typical movements, telling channels, and groups compared."""
