"""Import and export, windows, splits and the simulated twin."""
