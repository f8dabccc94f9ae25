"""Utilities that depend on no other package: errors, settings, files, processes and statistics."""
