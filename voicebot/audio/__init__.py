"""Audio devices and files, acoustic echo cancellation and voice activity detection."""
