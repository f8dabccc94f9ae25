"""Domain-independent policy inference, policy files, checkpoints and reward functions."""
