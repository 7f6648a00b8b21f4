"""Writing a survey for other tools."""
