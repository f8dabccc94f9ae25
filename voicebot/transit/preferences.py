"""A rider's constraints on trips."""

from dataclasses import dataclass

from voicebot.transit.route import Vehicle


@dataclass(frozen=True)
class Preferences:
    """`wheelchair` and `bicycle` exclude what the feed forbids, and avoid what it leaves open."""

    wheelchair: bool = False
    bicycle: bool = False
    less_walking: bool = False
    fewer_transfers: bool = False
    required_vehicles: frozenset[Vehicle] = frozenset()  # at least one ride uses one of these
    only_vehicles: frozenset[Vehicle] = frozenset()  # every ride uses one of these
    excluded_vehicles: frozenset[Vehicle] = frozenset()
    only_routes: frozenset[str] = frozenset()  # names, as for `match_routes`
    excluded_routes: frozenset[str] = frozenset()
