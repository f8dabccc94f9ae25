"""Simulated venue-search dialogs, configured like the PyDial benchmarks of Ultes et al."""
