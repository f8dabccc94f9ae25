"""Token normalization: filler removal, ASR error correction and tagging of multiword names."""

import re

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase, get_text_before
from voicebot.dialog.nlu.shorthand import COLON_MARKER, correct_spelling
from voicebot.dialog.nlu.vocabulary import FILLER, MONTHS, WEEKDAYS, parse_word_set
from voicebot.domains.bus.nlu.place_lookup import PlaceNameLookup
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.name_index import MAX_NAME_WORDS, NameIndex
from voicebot.transit.places.names import build_name_key, canonicalize_word

_NO_MONTH_BEFORE = "".join(f"(?<!{month} )" for month in MONTHS)
_AFTER_ROUTE_CUE = r"(?:(?<=\bthe )|(?<=\bnext )|(?<=\broute )|(?<=\bnumber ))"
_BEFORE_THATS_ALL = r"(?= (?:i think )?(?:thats?|thatll)(?: \S+){0,3} (?:all|it)\b)"
_NEGATION = (
    r"(?:do not|dont|did not|didnt|never) (?:want|wanna|need|say|said|mean|ask for)"
    r"|instead of|rather than|isnt|wasnt|not"
    r"|without|avoid(?:s|ing)?|except(?: for)?|other than|anything but"
)
# Paraphrases and common ASR errors, each with its canonical word. They are applied in order.
_REWRITE_RULES = [
    ("a m", "am"),
    ("p m", "pm"),
    (r"o clock|(?<=\d )clock", "oclock"),
    (r"(?:(?<=\bi )|(?<=\bive ))(?:already|just)(?= (?:told|said)\b)", ""),
    (r"(?<=\b12 \d\d )midnight", "night"),
    (r"(?<=\b12 \d\d )noon", "pm"),
    (r"(?:(?<=find )|(?<=find me )|(?<=need )|(?<=catch ))1(?=$| (?:that|for|to|from)\b)", "bus"),
    (r"later(?: on)?(?= (?:today|tonight|this)\b)", ""),
    ("(?<=that )well(?= be )", "will"),
    (f"^(?:now|(?:i |you )?know){_BEFORE_THATS_ALL}", "no"),
    (r"(?:push|move) it(?: back| up| forward)? to(?= \d| noon)", "at"),
    ("thee", "the"),
    ("tryna", "to"),
    (r"(?<=<name> )for(?= (?:1[0-2]|[1-9]) [0-5]\d\b)", "at"),
    (rf"(?:(?<=to the )|(?<=at the ))(?:{'|'.join(WEEKDAYS)})(?= market)", "<name>"),
    (r"line(?= \d)", "route"),
    ("to morrow", "tomorrow"),
    ("arrived(?= (?:by|at|before))", "arrive"),
    ("^i met", "from"),  # "I'm at"
    ("(?:(?<=tomorrow )|(?<=today ))(?:it|as)$", "at"),
    (r"(?:bye|buy)(?= \d)|(?:(?<=there )|(?<=arrive ))(?:bye|buy)", "by"),
    # "Forty-five", transcribed as "four to five".
    *((rf"(?:(?<=\d )|(?<=\bin ))4 (?:to|2) {unit}", f"4{unit}") for unit in range(1, 10)),
    *((rf"{_AFTER_ROUTE_CUE}4 to {unit}(?! [a-z] |\w)", f"4{unit}") for unit in range(1, 10)),
    *((rf"(?<=\b\d )(?:oh|o) {unit}(?!\d)", f"0{unit}") for unit in range(1, 10)),
    ("(?<=i )(?:set|sit|sad)", "said"),
    (r"(?<=said )a(?= \d)", "at"),
    (rf"{_NO_MONTH_BEFORE}(\d\d?)(?= \1 [1-9])", ""),  # "ten, ten twenty"
    ("too(?! (?:late|early|soon|long|slow|much|many|far|fast))", "to"),
    ("(?:(?<=going )|(?<=go )|(?<=want )|(?<=need )|(?<=like )|(?<=get ))2$", "to"),
    (r"(?<!\bat )(?<!\bby )2(?= (?:go|get|leave|arrive|be|the)\b)", "to"),
    ("(?:no|not) (?:earlier|sooner) than|not (?:before|until|till)", "after"),
    ("(?:no|not) later than|not after", "by"),
    (r"later than(?= \d| noon)", "after"),
    (r"(?:earlier|sooner) than(?= \d| noon)", "before"),
    ("(?<=next )(?:[2-5]|few|couple(?: of)?) (?:buses|1s|ones)", "bus"),
    ("(?:transit|transfer|transportation) cent(?:er|re)|park (?:and|n) ride", "<name>"),
    (_NEGATION, "<not>"),
]
_REWRITE_PATTERNS = [(compile_phrase(pattern), word) for pattern, word in _REWRITE_RULES]
_MISRECOGNIZED_TO = compile_phrase(
    r"(?<!the )(?<!route )(?<!number )(?<!\bat )(?<!\bby )(?<!next )(?<!\b\w )(?<!\d )"
    r"2(?= (?P<next>\S+))"
)
_TRUNCATED_AT_TO = re.compile(r"\bfrom (?!.*\b(?:to|at|by|the|route|\w) )\D+ 2$")
# A turn requests one trip, so a trailing return-trip clause is dropped.
_RETURN_TRIP_CLAUSE = compile_phrase(
    r"(?:and|then)(?: then)?(?: (?:come|coming|go|going))? (?:back|return\w*)(?: .*)?",
    r"and (?:(?:i|we) )?(?:(?:need|have) to )?be back (?:by|before) .*",
)
_TRIP_REQUEST = re.compile(r"\bfrom \S|\bto \S.* (?:\d|noon|now)")
_TOWN_DIRECTION = compile_phrase(r"(?:up|down)town(?= (?:\d|[a-z]|trains?|subway|platform)(?!\S))")
_LOCATIVE_PARTICLE = compile_phrase(r"(?<= )(?:up|over|down|out)(?= (?:on|in|by|near) )")
_COLON = compile_phrase(COLON_MARKER)
_MISRECOGNIZED_AND = compile_phrase(r"(?<= )end")
# A sequence of only these words is not tagged as a name.
_COMMON_WORDS = COMMON_WORDS | {
    *WEEKDAYS,
    "1st",
    "2nd",
    "3rd",
    "last",
    "morning",
    "night",
    "pm",
    "commuter",
    "light",
    "rail",
}
_NAME_BOUNDARY_STOP_WORDS = {"the", "at", "and", "number"}
# "The commuter rail at Elm" asks for a train, even if a stop is called Commuter Rail @ Elm.
_VEHICLE_BEFORE_PLACE = re.compile(r"(?:commuter|light) rail at\b")
# These only save lookups, which are the largest cost of a long sentence.
_NON_NAME_WORDS = parse_word_set("from im id ive need want wanna does how what whats when whens")
_NON_INITIAL_WORDS = _NAME_BOUNDARY_STOP_WORDS | parse_word_set("to is it do for get going leaving")


def remove_fillers(sentence: Sentence) -> None:
    """Remove "um" and the like, and tag the marker of a typed colon."""
    for match in sentence.find_matches(_COLON):
        sentence.replace_match(match, "<colon>")
    sentence.tag_matches(FILLER, "")


def normalize_tokens(sentence: Sentence, expected_slot: ExpectedSlot, index: NameIndex) -> None:
    correct_spelling(sentence, PlaceNameLookup(index))
    for pattern, word in _REWRITE_PATTERNS:
        sentence.tag_matches(pattern, word)
    for match in sentence.find_matches(_MISRECOGNIZED_TO) if expected_slot != "route" else ():
        next_key = (canonicalize_word(match["next"]),)
        if match["next"] == "<name>" or index.find_exact_matches(next_key):
            sentence.replace_match(match, "to")
    for match in sentence.find_matches(_RETURN_TRIP_CLAUSE):
        if _TRIP_REQUEST.search(get_text_before(match)):
            sentence.replace_match(match, "")
    for match in sentence.find_matches(_LOCATIVE_PARTICLE):  # "the clinic up on Elm Hill"
        word = canonicalize_word(get_text_before(match).split()[-1])
        if word == "<name>" or (word in index.word_counts and word not in COMMON_WORDS):
            sentence.replace_match(match, "")
    if _TRUNCATED_AT_TO.search(sentence.text):  # "from Oakland two"
        sentence.merge_tokens(len(sentence.tokens) - 1, len(sentence.tokens), "to")
    for match in sentence.find_matches(_MISRECOGNIZED_AND):
        previous_token = sentence.tokens[get_text_before(match).count(" ") - 1]
        if index.find_by_street(build_name_key(previous_token.surface_form)):
            sentence.replace_match(match, "and")


def normalize_town_directions(sentence: Sentence, gazetteer: Gazetteer) -> None:
    """Rewrite "the uptown 6" as "the northbound 6", in a city that has no place of that name."""
    for match in sentence.find_matches(_TOWN_DIRECTION):
        if not gazetteer.find_places(match[0]):
            sentence.replace_match(match, "northbound" if match[0] == "uptown" else "southbound")


def tag_multiword_names(sentence: Sentence, index: NameIndex) -> None:
    """Tag names such as "First Avenue", so that no other rule consumes one of their words."""
    start = 0
    while start < len(sentence.tokens) - 1:
        words = [token.word for token in sentence.tokens[start : start + MAX_NAME_WORDS]]
        if _VEHICLE_BEFORE_PLACE.match(" ".join(words[:3])):
            start += 2
            continue
        key: tuple[str, ...] = ()
        length, is_distinctive = 0, False
        for count, word in enumerate(words if words[0] not in _NON_INITIAL_WORDS else (), 1):
            if word in _NON_NAME_WORDS or (word == "to" and length):
                break
            key += (canonicalize_word(word),)
            is_distinctive |= len(word) > 1 and not word.isdecimal() and word not in _COMMON_WORDS
            if (
                is_distinctive
                and word not in _NAME_BOUNDARY_STOP_WORDS
                and (index.find_by_name(key) or index.find_by_street(key))
            ):
                length = count
        if length > 1:
            sentence.merge_tokens(start, start + length, "<name>")
        start += 1
