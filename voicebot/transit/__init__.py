"""GTFS timetables, places and the journey planner."""
