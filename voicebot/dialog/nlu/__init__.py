"""Domain-independent NLU rules: commands, closings, remarks, dates and times."""
