"""User simulators, ASR error models and synthetic caller voices."""
