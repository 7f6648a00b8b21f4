"""The papers' networks. Importing a module here imports torch."""
