"""Policy updates from live and recorded calls, one call at a time."""
