"""The scan clock, radio back ends and their diagnosis."""
