"""Tracking and live estimates."""
