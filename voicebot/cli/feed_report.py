"""The description of a timetable that `voicebot feed add`, `check` and `list` print."""

from datetime import date
from typing import TYPE_CHECKING, Any

from voicebot.cli.printing import print_json

if TYPE_CHECKING:
    from voicebot.transit.timetable import Timetable

_CONTENT_LABELS = {
    "headsigns": "headsigns",
    "stop_codes": "stop codes",
    "platforms": "platforms",
    "fares": "fares",
    "wheelchair": "wheelchair data",
    "bicycle": "bicycle data",
    "agency_phone": "agency phone number",
}
_LEGACY_FORMAT_NOTE = (
    "An earlier release added this feed. Add it again with `voicebot feed add` to get its "
    "headsigns, stop codes, fares and access data."
)
_MAP_REPORT = (
    "The map has {street_km:,} km of streets and paths, {landmarks:,} landmarks, {addresses:,} "
    "addresses and {intersections:,} intersections. It covers {covered_stops:,} stops.\n"
    "{attribution}"
)


def build_feed_summary(timetable: "Timetable", today: date) -> dict[str, Any]:
    first_day, last_day = timetable.calendar.date_range
    return {
        "agency": timetable.name,
        "time_zone": timetable.zone.key,
        "first_day": first_day.isoformat(),
        "last_day": last_day.isoformat(),
        "expired": last_day < today,
        "stops": len(timetable.stops),
        "routes": len(timetable.routes),
        "trips": len(timetable.patterns.trip_instance_trip),
        "stop_times": len(timetable.patterns.arrivals),
        "skipped": dict(timetable.skipped_summary),
        "contents": _detect_contents(timetable),
        "legacy_format": timetable.has_legacy_format,
    } | ({"map": timetable.street_map.build_summary()} if timetable.street_map else {})


def format_list_entry(summary: dict[str, Any]) -> str:
    note = f"\n    {_LEGACY_FORMAT_NOTE}" if summary["legacy_format"] else ""
    return _format_counts(summary) + note


def print_feed_report(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(summary)
        return
    print(f"{_format_counts(summary)}, in {summary['time_zone']} time.")
    if summary["legacy_format"]:
        print(_LEGACY_FORMAT_NOTE)
    else:
        for heading, is_present in ("Has", True), ("Lacks", False):
            keys = [key for key, value in summary["contents"].items() if value == is_present]
            if keys:
                print(f"{heading}: {', '.join(_CONTENT_LABELS[key] for key in keys)}.")
    print("Skipped or repaired:" if summary["skipped"] else "Nothing was skipped.")
    for kind, detail in summary["skipped"].items():
        print(f"  {kind}: {detail}")
    if "map" in summary:
        print(_MAP_REPORT.format_map(summary["map"]))


def _format_counts(summary: dict[str, Any]) -> str:
    return (
        "{agency}, {stops:,} stops, {routes:,} routes, {trips:,} trips, {first_day} to {last_day}"
    ).format_map(summary) + (" (expired)" if summary["expired"] else "")


def _detect_contents(timetable: "Timetable") -> dict[str, bool]:
    """Return whether at least one stop or trip has each kind of optional data."""
    stops, trips = timetable.stops, timetable.trips
    return {
        "headsigns": bool(timetable.patterns.pattern_stop_headsign.any()),
        "stop_codes": any(stop.code for stop in stops),
        "platforms": any(stop.platform for stop in stops),
        "fares": timetable.fares.has_prices,
        "wheelchair": bool(trips.wheelchair.any())
        or any(stop.wheelchair_boarding is not None for stop in stops),
        "bicycle": bool(trips.bicycle.any()),
        "agency_phone": any(agency.phone for agency in timetable.agencies),
    }
