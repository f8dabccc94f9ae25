"""The default emergency number, inferred from a feed's time zone."""

from voicebot.common.countries import find_country_code

_COUNTRIES_BY_NUMBER = {
    "911": "US CA MX PR VI GU",
    "999": "GB",
    "000": "AU",
    "111": "NZ",
    "112": "AT BE BG CH CY CZ DE DK EE ES FI FR GR HR HU IE IN IS IT LT LU LV MT NL NO PL PT "
    "RO SE SI SK",
}


def find_emergency_number(zone_name: str) -> str:
    """Return the emergency number of the country of an IANA zone, or "" if it is not known."""
    country = find_country_code(zone_name)
    matches = (number for number, codes in _COUNTRIES_BY_NUMBER.items() if country in codes.split())
    return next(matches, "")
