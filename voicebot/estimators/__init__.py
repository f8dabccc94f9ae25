"""Per-turn sentiment and Interaction Quality estimators."""
