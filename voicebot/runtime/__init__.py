"""Assembly of a bot from its settings: the domain, the shared models and their cache."""
