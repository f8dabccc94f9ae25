"""Training of the turn classifier."""
