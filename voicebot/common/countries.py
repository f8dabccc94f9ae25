"""The country of an IANA time zone, which selects local conventions for a feed."""

from functools import cache
from importlib.resources import files

_COUNTRIES_BY_ZONE_PREFIX = {"US": "US", "Canada": "CA", "Australia": "AU"}


@cache
def find_country_code(zone_name: str) -> str:
    """Return the ISO 3166 code of the country of `zone_name`, or "" if it is not known."""
    lines = files("tzdata").joinpath("zoneinfo", "zone.tab").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    countries_by_zone = {row[2]: row[0] for row in rows}
    prefix = zone_name.partition("/")[0]
    return countries_by_zone.get(zone_name) or _COUNTRIES_BY_ZONE_PREFIX.get(prefix, "")
