"""Readings, sessions, the survey folder and its file format."""
