"""The division of an itinerary into the steps of spoken directions."""

from dataclasses import dataclass, replace

from voicebot.domains.bus.stop_names import is_same_place
from voicebot.transit.routing.journey import Itinerary, Leg

# A shorter walk within one station or corner is not stated.
_MIN_SAME_PLACE_WALK_M = 100


@dataclass(frozen=True)
class TripStep:
    """One vehicle of an itinerary, with the walk that leads to it."""

    walk: Leg | None
    rides: tuple[Leg, ...]  # more than one if the rider stays on board


def split_into_steps(itinerary: Itinerary) -> tuple[list[TripStep], Leg | None]:
    """Return the steps of `itinerary`, and the walk that ends it, if any."""
    steps: list[TripStep] = []
    walk = None
    for leg in itinerary.legs:
        if leg.mode == "walk":
            walk = _join_walks(walk, leg) if walk else leg
        elif leg.stay_on_board and steps:
            steps[-1], walk = TripStep(steps[-1].walk, (*steps[-1].rides, leg)), None
        else:
            steps.append(TripStep(walk if _is_walk_stated(walk) else None, (leg,)))
            walk = None
    if steps and walk and (walk.is_within_station or not _is_walk_stated(walk)):
        walk = None  # the rider has arrived on leaving the vehicle
    return steps, walk


def _join_walks(first: Leg, second: Leg) -> Leg:
    return replace(
        second,
        from_stop=first.from_stop,
        depart=second.depart - (first.arrive - first.depart),
        distance_m=(first.distance_m or 0) + (second.distance_m or 0),
        is_within_station=first.is_within_station and second.is_within_station,
    )


def _is_walk_stated(walk: Leg | None) -> bool:
    if walk is None:
        return False
    is_long = (walk.distance_m or 0) >= _MIN_SAME_PLACE_WALK_M
    return is_long or not is_same_place(walk.from_stop, walk.to_stop)
