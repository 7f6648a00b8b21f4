"""Reproductions of the two papers."""
