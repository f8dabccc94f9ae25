"""Count the words of the first trip reply, for random pairs of places.

python -m benchmarks.replies FEED --now ISO [--trips 300] [--seed 0] [--show 0]

A request whose place is not understood without a question is replaced by another.
"""

import argparse
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np

from voicebot.common.settings import load_settings
from voicebot.dialog.agent import make_text_utterance
from voicebot.domains.bus.domain import BusAgent
from voicebot.domains.bus.turn import BusTurn
from voicebot.runtime.bot import load_bot

MAX_REQUESTS_PER_TRIP = 20


def generate_trip_turns(
    agent: BusAgent, now: datetime, request_count: int, rng: Random
) -> Iterator[list[BusTurn]]:
    """Yield the turns with all steps of each random request that gives a trip."""
    places = agent.domain.nlu_parser.gazetteer.places
    for _ in range(request_count):
        origin, destination = rng.sample(places, 2)
        call = agent.start_call()[0]
        turns: list[BusTurn] = []
        line = f"from {origin.name} to {destination.name} now"
        while not turns or turns[-1].prompt.offers_step:
            call, turn = agent.process_turn(call, make_text_utterance(line, call), now)
            turns.append(turn)
            line = "yes"
        if turns[0].itinerary:
            yield turns


def print_word_counts(title: str, turns: list[BusTurn]) -> None:
    counts = [len(turn.reply.split()) for turn in turns] or [0]
    median, p95 = np.percentile(counts, [50, 95])
    print(f"{len(turns)} {title}: median {median:g} words, p95 {p95:.0f}, max {max(counts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("feed", type=Path)
    parser.add_argument("--now", type=datetime.fromisoformat, required=True)
    parser.add_argument("--trips", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", type=int, default=0, help="the count of trips to print")
    parser.add_argument("--data-dir", type=Path, help="keeps the imported feed between runs")
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        overrides = {"data_dir": options.data_dir or directory, "timetable.feed": options.feed}
        agent = load_bot(load_settings(overrides=overrides)).agent
        request_count = MAX_REQUESTS_PER_TRIP * options.trips
        generated = generate_trip_turns(agent, options.now, request_count, Random(options.seed))
        trips = list(islice(generated, options.trips))
    for turns in trips[: options.show]:
        slots = turns[0].slots.to_json()
        print(f"{slots['origin']} -> {slots['destination']}")
        for turn in turns:
            print(f"  {len(turn.reply.split()):3} {turn.reply}")
    print_word_counts("first replies", [turns[0] for turns in trips])
    print_word_counts("later steps", [turn for turns in trips for turn in turns[1:]])


if __name__ == "__main__":
    main()
