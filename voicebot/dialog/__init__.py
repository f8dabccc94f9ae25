"""The domain-independent dialog core: NLU, dialog state, dialog acts and the agent step."""
