"""The phrases other than place names for contextual biasing, in the recognizer's spelling."""

from collections.abc import Iterable

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.vocabulary import WEEKDAYS
from voicebot.text.tokenizer import tokenize_text, verbalize_number

YES_AND_NO = ("yes", "no", "yeah", "nope")
BACKCHANNEL_PHRASES = ("um", "uh", "hmm", "mm-hmm", "uh-huh", "okay")
_CONFIRMATION_PHRASES = (
    *YES_AND_NO, "yep", "correct", "right", "wrong", "sure", "that's right", "that's wrong",
    "yes, please", "no, thanks", "the first one", "the second one", "the third one", "the last one",
)  # fmt: skip
_COMMANDS = (
    "help", "repeat", "repeat that", "say that again", "can you repeat that please", "start over",
    "go back", "next", "next bus", "the next one", "the next bus", "later", "earlier", "previous",
    "the previous one", "the one before", "the way back", "goodbye", "bye", "thank you", "thanks",
    "that's all", "that's it", "hold on", "one second", "hello", "operator", "I don't know",
    "I'm not sure",
)  # fmt: skip
_QUESTIONS = (
    "how long does it take", "how long is the trip", "when does it leave", "when do I get there",
    "what time does it arrive", "do I have to change", "how many transfers", "is it direct",
    "how far is it", "how far do I have to walk", "which direction", "which way is it going",
    "which platform", "what track does it leave from", "how often does it run",
    "how much is the fare", "how much does it cost", "is it wheelchair accessible",
    "can I bring my bike", "is it running late", "is it on time", "are there any delays",
    "are there any detours", "are there any alerts", "where does it go", "where do I get off",
    "which buses stop here", "does it run on Sunday", "does it run on holidays",
    "lost and found", "customer service",
)  # fmt: skip
_PREFERENCES = (
    "I'm in a wheelchair", "I have a bike", "less walking", "fewer changes", "no transfers",
    "bus only", "train only", "no buses", "no trains", "no ferry",
)  # fmt: skip
_STEP_COMMANDS = ("next step", "and then", "go on", "slower", "speak more slowly", "faster")
# Phrases that precede a name, and make up the whole utterance if the name is cut off.
_CARRIER_PHRASES = (
    "I'm leaving", "leaving", "I'm going", "going", "I want", "I need", "I'd like",
    "when is the next bus", "go", "get", "the", "when's the next bus", "I need a bus", "bus",
    "from", "to", "at", "I'm at", "no, I said", "I said", "I mean", "not", "please",
    "when is the next train", "the next departures", "inbound", "outbound", "toward", "via",
    "stop number", "stop I D", "station",
)  # fmt: skip
EXAMPLE_SENTENCES = (
    "I'm leaving from", "I want to go to the airport.", "I need to get to", "I'm going to",
    "No, I said", "When is the next bus from", "When's the next bus to", "I'd like to go to",
    "Leaving from", "I need a bus from", "Can you repeat that, please?", "Start over.",
    "The next one.", "Thank you.", "Go back.", "Tomorrow morning.", "Tomorrow at seven a.m.",
    "At five thirty p.m.", "Six o'clock.", "I don't know.", "That's right.", "Yes.", "No.", "Yeah.",
    "Now.", "Help.", "Goodbye.", "No, that's it.", "No, that will be all for today.",
    "Just a moment.", "That makes sense.", "This is an emergency.", "Call the police.",
    "I need an ambulance.", "When is the next train at", "Stop number", "Next step.",
    *(f"{question[0].upper()}{question[1:]}?" for question in _QUESTIONS),
)  # fmt: skip
STOP_CODE_WORDS = ("oh", "hundred", "thousand", *(verbalize_number(str(n)) for n in range(100)))
_TIME_WORDS = (
    "now", "right now", "noon", "midnight", "tonight", "as soon as possible", "the last bus",
    "the first bus", "arrive", "morning", "in the morning", "afternoon", "evening", "in an hour",
)  # fmt: skip


def _build_time_phrases() -> list[str]:
    hours = [verbalize_number(str(hour)) for hour in range(1, 13)]
    minutes = [verbalize_number(f"{minute:02}") for minute in range(5, 60, 5)]
    clocks = [*hours, *(f"{hour} {minute}" for hour in hours for minute in minutes)]
    days = ["today", "tomorrow", *map(str.title, WEEKDAYS)]
    return [
        *_TIME_WORDS,
        *days,
        *(clock + meridiem for clock in clocks for meridiem in ("", " a.m.", " p.m.")),
        *(f"{hour} o'clock" for hour in hours),
        *(f"{fraction} past {hour}" for fraction in ("quarter", "half") for hour in hours),
        *(f"in {count} minutes" for count in ("five", *minutes[1:])),
    ]


def _build_route_phrases(names: Iterable[str]) -> list[str]:
    """Return the spoken forms of the route `names`: "61C" is "sixty one C".

    The number is also listed alone, so that the recognizer is not forced to append a letter.
    """
    phrases = ["any bus", "any"]
    for name in names:
        words = [
            verbalize_number(word) if word[0].isdecimal() else word.title()
            for word, _ in tokenize_text(name)
        ]
        phrases += [" ".join(words), *words[: name[:1].isdecimal()]]
    return list(filter(None, phrases))


def build_bias_phrases(routes: Iterable[str]) -> dict[ExpectedSlot, list[str]]:
    """Return the phrases by the slot that they answer. Those under None apply in any state."""
    return {
        None: [
            *_COMMANDS,
            *_STEP_COMMANDS,
            *_QUESTIONS,
            *_PREFERENCES,
            *BACKCHANNEL_PHRASES,
            *_CARRIER_PHRASES,
        ],
        "confirm": list(_CONFIRMATION_PHRASES),
        "time": _build_time_phrases(),
        "route": _build_route_phrases(routes),
    }
