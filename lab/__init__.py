"""A virtual radio lab: the real Linux wireless stack on emulated radios. See docs/lab.md."""
