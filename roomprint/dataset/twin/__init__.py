"""Simulated surveys: the papers' scenes, a building from its site file, and twins of real surveys."""
