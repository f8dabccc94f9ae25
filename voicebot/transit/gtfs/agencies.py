"""Parsing of agency.txt."""

from zoneinfo import ZoneInfo

from voicebot.common.errors import InputError
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings
from voicebot.transit.gtfs.informational import read_extended_rows
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.route import Agency


def read_agencies(source: FeedSource, warnings: FeedWarnings) -> tuple[list[Agency], ZoneInfo]:
    """Return the distinct agencies in file order, and their common time zone."""
    columns = ["agency_timezone"], ["agency_name"], ["agency_id", "agency_phone"]
    rows = list(read_extended_rows(source, "agency.txt", *columns, warnings))
    if not rows:
        raise InputError("agency.txt has no rows. Add one with the agency's time zone.")
    zones = [fields.parse_cell(row, "agency_timezone", fields.parse_time_zone) for row in rows]
    agencies: dict[str, Agency] = {}
    for row, zone in zip(rows, zones, strict=True):
        if zone.key != zones[0].key:
            raise row.make_error(
                f"agency_timezone is {zone.key}, not {zones[0].key}. All agencies must share one."
            )
        name, phone = map(fields.sanitize_name, (row["agency_name"], row["agency_phone"]))
        agency = Agency(row["agency_id"], name or "Unnamed agency", phone)
        agencies.setdefault(agency.id, agency)
    return list(agencies.values()), zones[0]
