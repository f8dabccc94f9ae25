"""The intents of the bus domain, disputed slots, and choices from a list."""

from typing import cast

from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.dialog.nlu.commands import COMMAND_PATTERNS, IntentExtractor
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.domains.bus.frame import BusIntent, DisputedSlot

_TRIP_NOUN = "(?: (?:1|bus|trip|connection))"
_SPEAK = r"(?:speak|talk|go|read it)"
_A_BIT = r"(?:(?:a (?:little )?(?:bit|little)|much|even) )?"

_BUS_PATTERNS: dict[str, str] = {
    Intent.REPEAT: (
        rf"{COMMAND_PATTERNS[Intent.REPEAT]}|^(?:which|what) (?:bus|route|line|number)"
        r"(?: (?:is|was) (?:it|that|this)| do i (?:take|catch))?(?: again| please)*$"
        r"|(?:where|which stop|what stop) (?:do|should) (?:i|we) get off(?: at)?"
        r"(?: again| please)*$"
    ),
    BusIntent.SLOWER: (
        rf"(?:{_SPEAK} )?{_A_BIT}(?:slower|more slowly|slowly|less fast)(?! (?:bus|trip|route|1)\b)"
        rf"|slow (?:it )?down(?: a (?:little )?(?:bit|little))?|<not> so fast"
        r"|(?:(?:youre|you are|you|thats|that was|that is) )?"
        r"(?:(?:talk|speak|go)(?:ing)? )?(?:way |a (?:bit|little) )?too (?:fast|quick(?:ly)?)"
    ),
    BusIntent.FASTER: (
        rf"{_SPEAK} {_A_BIT}(?:faster|quicker|more quickly)|^{_A_BIT}faster(?= please$|$)"
        r"|speed (?:it )?up|(?:at )?(?:normal|regular) speed"
        r"|(?:(?:youre|you are|you) (?:(?:talk|speak)(?:ing)? )?|(?:talk|speak)"
        r"(?:ing)? )too slow(?:ly)?"
    ),
    BusIntent.NEXT_STEP: (
        r"(?:(?:whats|what is|give me|tell me) )?(?:the )?"
        r"(?:next (?:step|part|leg)|rest(?: of (?:it|the trip))?$)"
        r"|(?:then what|what (?:then|next)|whats next|what comes next|where (?:to )?next)"
        r"(?: do i do)?(?= please$|$)"
        r"|what do i do (?:next|then|after that)|(?:then|after that) what(?: do i do)?$"
        r"|^(?:(?:ok|okay|yes|yeah|right|got it) )*(?:and then|and after that)$"
        r"|(?:go on|keep going|carry on|continue)(?= please$|$)"
    ),
    BusIntent.RETURN_TRIP: (
        r"(?:(?:way|trip|ride|coming|come|get|getting|going|head|heading) |(?<=bus )|(?<=1 ))"
        r"back(?! (?:to|from))"
        r"|round trip|and back(?! (?:to|from))"
        r"|(?:and|coming|way|back) home(?: again)?(?! (?:to|from|depot))"
        r"|(?:go )?back(?= (?:at|by|around|about|after|before|tomorrow|tonight|this|on|in)\b)"
        r"|(?:return(?:ing)?|reverse)(?: (?:trip|journey|bus))?(?! (?:to|from))"
        r"|(?<=^no )(?:thats|that is) (?:where (?:im|i am) (?:going|leaving from)|my destination)"
        r"|(?:other|opposite|wrong) (?:way(?: a?round)?|direction)|(?:swap|switch) (?:them|those)"
    ),
    Intent.PREVIOUS: (
        rf"(?:previous|earlier|sooner){_TRIP_NOUN}?|(?:1|bus) before(?: that| this| it|$)"
        r"|before that|too late"
    ),
    Intent.NEXT: (
        r"(?:(?<!you )(?<!back )(?<!again )(?<!call )later(?! (?:today|tonight|this))"
        rf"|following){_TRIP_NOUN}?"
        r"|(?:an(?:other|y)? )?alternat(?:iv)?es?(?: (?:route|connection|option|bus|trip))?"
        r"|(?:another|a different) (?:option|connection)"
        rf"|another{_TRIP_NOUN}|(?:1|bus) after(?: that| this| it|$)|after that|too (?:early|soon)"
        r"|(?:any |some )?other (?:bus|buses|options?|connections?)|missed"
        r" (?:it|(?:the|my|that) (?:bus|1))"
        r"|(?:cant|cannot|wont) (?:make|catch) (?:(?:that|this) (?:1|bus)|it$)"
    ),
}
_INTENT_ORDER = (
    Intent.DONT_KNOW, Intent.GOODBYE, Intent.THANKS, Intent.START_OVER, BusIntent.RETURN_TRIP,
    BusIntent.SLOWER, BusIntent.FASTER, BusIntent.NEXT_STEP,
    Intent.GO_BACK, Intent.REPEAT, Intent.OPERATOR, Intent.HELP, Intent.WAIT, Intent.HELLO,
    Intent.PREVIOUS, Intent.NEXT, Intent.NO, Intent.YES,
)  # fmt: skip
INTENT_EXTRACTOR = IntentExtractor(
    {intent: (COMMAND_PATTERNS | _BUS_PATTERNS)[intent] for intent in _INTENT_ORDER}
)
_SLOT_NAME = (
    r"(?:(?P<time>(?:departure |arrival )?time|day)|(?P<destination>destination)"
    r"|(?P<origin>origin|start|starting point|departure)|(?P<route>route))"
)
_DISPUTES = [
    compile_phrase(rf"(?:wrong|different|change(?: the| my)?) {_SLOT_NAME}(?: please)?$"),
    compile_phrase(rf"{_SLOT_NAME} (?:is|was) (?:wrong|incorrect|<not> right)$"),
]
_OBJECTION = compile_phrase(
    r"(?<!nothing )(?<!<not> )(?:wrong|incorrect)|<not> (?:right(?! now)|correct|what i \S+)"
    r"|(?:swap|switch) (?:them|those)|no good"
)
_CHOICES = [
    (compile_phrase(r"(?:1st|top) (?:1|option|choice)|former|(?:option|number|choice) 1$"), 0),
    (compile_phrase(r"(?:2nd|other|middle) (?:1|option|choice)|(?:option|number|choice) 2$"), 1),
    (compile_phrase(r"3rd (?:1|option|choice)|(?:option|number|choice) 3$"), 2),
    (
        compile_phrase(
            r"last (?:1|option|choice)(?! (?:tonight|today|tomorrow|from|to|of))|latter"
        ),
        -1,
    ),
    *(
        (compile_phrase(rf"^(?:<\w+> )?(?:the )?{word}(?: please)?$"), index)
        for word, index in (("1st", 0), ("2nd", 1), ("3rd", 2), ("last", -1))
    ),
]


def extract_disputed_slot(sentence: Sentence) -> DisputedSlot:
    """Return the slot that the caller rejects without giving a value, or "trip" for all."""
    for pattern in _DISPUTES:
        for match in sentence.tag_matches(pattern, "<dispute>"):
            return cast(DisputedSlot, match.lastgroup)
    return "trip" if _OBJECTION.search(sentence.text) else None


def extract_choice_index(sentence: Sentence, expected_slot: ExpectedSlot) -> int | None:
    if expected_slot in (
        "route",
        "time",
    ):  # there "number two" is a route, and "the last one" a bus
        return None
    indices = [index for pattern, index in _CHOICES if sentence.tag_matches(pattern, "<choice>")]
    return indices[0] if indices else None
