"""Journey planning with RAPTOR."""
