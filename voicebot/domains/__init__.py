"""Implementations of the `Domain` protocol."""
