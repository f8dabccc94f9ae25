"""The bus domain: slots, actions, NLU, state tracking, NLG and policy features."""
