"""Synthetic calls in the DSTC1 format, so that experiments run without the corpus."""

from collections.abc import Iterator
from random import Random

from voicebot.experiments.dstc1 import SOURCE_HINT, Call, Turn

SYNTHETIC_CORPUS_NOTE = (
    f"These figures come from a generated stand-in, not from real calls. {SOURCE_HINT}"
)

_CALL_COUNT = 200
_PLACES = ("the harbor", "mill road", "the college", "downtown")
_QUESTIONS = (
    ("from", "from.desc", _PLACES, ("Where do you start?", "Which stop do you leave from?")),
    ("to", "to.desc", _PLACES, ("Where to?", "Which stop are you going to?")),
    ("time", "time.rel", ("now", "tonight"), ("When?", "At what time will you go?")),
)


def generate_calls() -> list[Call]:
    rng = Random(0)
    return [list(_generate_call(rng, error_rate=rng.uniform(0, 0.5))) for _ in range(_CALL_COUNT)]


def _generate_call(rng: Random, error_rate: float) -> Iterator[Turn]:
    for topic, slot, values, prompts in _QUESTIONS:
        expected, recognized, attempt_count = rng.choice(values), "", 0
        while recognized != expected:
            question = prompts[min(attempt_count, 1)], f"request({topic}=None)"
            attempt_count += 1
            if rng.random() < error_rate:
                yield Turn(*question, expected, "uh", "null()")
                continue
            recognized = rng.choice(values) if rng.random() < error_rate else expected
            yield Turn(*question, expected, recognized, f"inform({slot}={recognized})")
            word, key, act = (
                ("yes", "one", "affirm") if recognized == expected else ("no", "three", "negate")
            )
            word = f"dtmf_{key}" if rng.random() < error_rate / 2 else word
            yield Turn(
                f"Was that {recognized}?", f"expl-conf({slot}={recognized})", word, word, f"{act}()"
            )
    yield Turn("Your bus leaves at 5:30.", "schedule()", "goodbye", "goodbye", "bye()")
