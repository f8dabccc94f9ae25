"""Regression tests that replay calls against their recordings or expectations files."""
