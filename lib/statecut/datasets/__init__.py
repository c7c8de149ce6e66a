"""Built-in data, simulators and readers for your own files."""
