"""The terminal user interface. It renders session events and contains no dialog logic."""
