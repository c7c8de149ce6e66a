"""A reader for each format. `choice` tells from a file's content which one it is."""
