"""The default model: fingerprints and a radio map, blended by validation. See docs/auto.md."""
