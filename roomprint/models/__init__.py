"""Locators and their files."""
