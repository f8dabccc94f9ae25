"""`voicebot doctor`: diagnostic checks of each component, with a remedy for each failure."""
