"""Score the recognition of corners, stations and exact stop names through the dialog.

python -m benchmarks.places FEED NOW [--seed 1] [--count 300] [--show-failures]

A corner is said with no compass word or street type, in random order, as the origin or the
destination. It is *found* if the slot's value or an offered choice has a stop within 400 m. It is
*wrong* if the reply plans a trip with any other place, without a question.
"""

import argparse
import json
import math
import random
import re
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from statistics import quantiles

from voicebot import Action, Voicebot
from voicebot.common.settings import load_settings
from voicebot.domains.bus.actions import PLACE_SLOTS
from voicebot.transit.feeds import open_gazetteer, open_timetable
from voicebot.transit.places.place import Place, Stop
from voicebot.transit.places.stop_clusters import to_cartesian_point

MAX_DISTANCE_M = 400
# These patterns are independent of the gazetteer's, so that they do not share its errors.
_CORNER_PATTERN = re.compile(r"([^/(]+?) (?:@|&|\+|at|opp\.?) ([^/(@&]+?)(?: [NSEW]/?B)?", re.I)
_COMPASS = r"(?:[NSEW]|[NS][EW])\.?"
_TYPE = (
    r"(?:St|Street|Ave?|Avenue|Rd|Road|Blvd|Dr|Drive|Ln|Lane|Ct|Pl|Pkwy|Hwy|Way|Terr?|Cir|Circle)"
)
_STREET_PATTERN = re.compile(rf"^(?:{_COMPASS} )?(.+?)(?: {_TYPE}\.?)?(?: {_COMPASS})?$", re.I)

Case = tuple[str, Stop]  # the caller's words, and the stop that they mean


def iter_corner_cases(stops: Sequence[Stop], rng: random.Random) -> Iterator[Case]:
    for stop in stops:
        corner = _CORNER_PATTERN.fullmatch(re.sub(r" \(.*| [NF]S$", "", stop.name.strip()))
        if corner and " - " not in corner[0]:
            streets = [_STREET_PATTERN.sub(r"\1", side) for side in corner.groups()]
            yield " and ".join(rng.sample(streets, 2)).lower(), stop


def score_cases(
    bot: Voicebot, cases: Sequence[Case], stops: Sequence[Stop], hubs: Sequence[Place]
) -> tuple[dict[str, float], list[str]]:
    """Return the scores and the failures. The other end of each request is one of `hubs`."""
    points = {stop.id: to_cartesian_point(stop.latitude, stop.longitude) for stop in stops}

    def is_at_stop(place: Place | None, stop: Stop) -> bool:
        return place is not None and any(
            stop_id == stop.id
            or math.dist(points[stop_id] or (0, 0, 0), points[stop.id] or (1e9, 0, 0))
            <= MAX_DISTANCE_M
            for stop_id in place.stop_ids
        )

    found_count, wrong_count, question_count, failures = 0, 0, 0, []
    for index, (text, stop) in enumerate(cases):
        hub = next((hub for hub in hubs if not is_at_stop(hub, stop)), hubs[0]).name
        slot = PLACE_SLOTS[index % 2]
        origin, destination = (text, hub) if slot == "origin" else (hub, text)
        request = f"from {origin} to {destination} now"
        bot.new_call()
        turn = bot.send_text(request)
        places = turn.prompt.choices or [turn.slots[slot].value]
        is_found = any(is_at_stop(place, stop) for place in places)
        is_unasked = turn.action is Action.GIVE_TRIP
        found_count += is_found
        wrong_count += is_unasked and not is_found
        question_count += not is_unasked
        if not is_found:
            failures.append(f"{stop.name} | {request} | {turn.reply[:150]}")
    counts = {"found": found_count, "wrong": wrong_count, "asked": question_count}
    shares = {name: round(count / max(len(cases), 1), 3) for name, count in counts.items()}
    return {"count": len(cases), **shares}, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path)
    parser.add_argument("now", type=datetime.fromisoformat)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--show-failures", action="store_true")
    arguments = parser.parse_args()
    settings = load_settings()
    feed_settings = settings.timetable.model_copy(update={"feed": arguments.feed})
    timetable = open_timetable(feed_settings, settings.data_dir)
    gazetteer, rng = open_gazetteer(timetable, settings.data_dir), random.Random(arguments.seed)
    stops, parent_ids = timetable.stops, {stop.parent_id for stop in timetable.stops}
    clusters = sorted(
        gazetteer.index.clusters, key=lambda item: (not item.is_station, -item.importance)
    )
    hubs = [
        item.place for item in clusters[:20] if len(gazetteer.find_places(item.place.name)) == 1
    ]
    cases_by_kind = {
        "corners": list(iter_corner_cases(stops, rng)),
        "stations": [(stop.name, stop) for stop in stops if stop.id in parent_ids],
        "stop_names": [(stop.name, stop) for stop in stops],
    }
    lookup_gazetteer = open_gazetteer(timetable, settings.data_dir)
    with Voicebot(feed=arguments.feed, now=arguments.now) as bot:
        for kind, all_cases in cases_by_kind.items():
            cases = rng.sample(all_cases, min(arguments.count, len(all_cases)))
            scores, failures = score_cases(bot, cases, stops, hubs)
            durations_ms = [0.0, 0.0][len(cases) :]
            for text, _ in cases:
                start_time = time.process_time()
                lookup_gazetteer.find_places(text)
                durations_ms.append(1000 * (time.process_time() - start_time))
            p95_ms = round(quantiles(durations_ms, n=20)[-1], 2)
            print(json.dumps({"kind": kind, **scores, "lookup_p95_ms": p95_ms}))
            for failure in failures if arguments.show_failures else ():
                print(failure)


if __name__ == "__main__":
    main()
