"""Conversion of a GTFS feed to a timetable."""
