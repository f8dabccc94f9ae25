"""The replies to questions about departures, the last result and the service."""
