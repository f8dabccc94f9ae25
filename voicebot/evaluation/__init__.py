"""Metrics of policies, estimators and spoken calls, and replay regression tests."""
