"""Implementations of `AudioTransport`, and the virtual-time runner for the file transport."""
