"""Timing benchmarks for every command and for the Python API."""
