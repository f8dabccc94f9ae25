"""GTFS-Realtime: fetching, matching to the timetable, and immutable snapshots."""
