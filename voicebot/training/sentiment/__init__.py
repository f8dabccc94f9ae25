"""Training of the sentiment detector."""
