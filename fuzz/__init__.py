"""Fuzzing of the parsers that roomprint has of its own: `python -m fuzz TARGET --seconds 180`."""
