"""The gazetteer: stop clusters, landmarks and name matching."""
