"""Training of the N-best rescorer."""
