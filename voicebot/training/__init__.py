"""Training recipes for the bundled models, and their datasets."""
