"""Reproductions of the two papers. `run.reproduce` is the way in."""

PAPERS = {"convnet-1d": "convnet", "kurtosis-cnn": "kurtosis"}
"""Each has a `_plan` module that lists its cells, and a `_report` module that tabulates their rows."""
