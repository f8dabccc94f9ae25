"""The Python API, whose public names the `voicebot` package exports."""
