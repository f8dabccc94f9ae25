"""Per-session state: turn detection, speculative responses, playback and events."""
