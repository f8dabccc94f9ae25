"""The default recognizer: Moonshine, with contextual biasing by N-best rescoring."""
