"""Compiled inner loops: contiguous arrays in, arrays out, no validation."""
