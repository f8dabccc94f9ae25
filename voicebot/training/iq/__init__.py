"""Training of the Interaction Quality estimator."""
