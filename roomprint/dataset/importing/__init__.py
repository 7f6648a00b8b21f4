"""Turning other people's files into sessions of a survey."""
