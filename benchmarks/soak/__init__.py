"""Soak tests of the commands, monitored externally for crashes, hangs and memory growth."""
