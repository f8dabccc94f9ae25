"""Call recordings: one incrementally written directory per call. See docs/recordings.md."""
