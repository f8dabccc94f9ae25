"""Extraction of the preferences that a turn sets or lifts, and of the direction of travel."""

import re
from collections.abc import Sequence
from dataclasses import replace

from voicebot.dialog.nlu.sentence import Sentence, compile_phrase, get_text_before
from voicebot.domains.bus.nlu.constraints import (
    DONT_MIND_PATTERN,
    IS_FINE_PATTERN,
    NEED_NOT_BE_PATTERN,
    Constraint,
)
from voicebot.domains.bus.nlu.context import PERSON_PATTERN
from voicebot.domains.bus.nlu.routes import RouteMention
from voicebot.domains.bus.nlu.vehicles import VehicleMention
from voicebot.transit.preferences import Preferences
from voicebot.transit.route import Vehicle

_SUBJECT = rf"(?:(?:i|we|he|she|who|{PERSON_PATTERN}) )?"
_POSSESSIVE = "(?:an?|my|our|his|her|the)"
_CANNOT = (
    r"(?:cant|cannot|can <not>|can barely|(?:am |im )?(?:unable|<not> able) to)(?: really| even)?"
)
_WHEELCHAIR = (
    r"(?:(?:power|powered|electric|motorized|manual) )?"
    r"(?:wheel ?chairs?|power ?chair|mobility (?:scooter|device))"
)
_STAIRS = r"(?:the |any )?(?:stairs|steps|escalators?)"
_ACCESSIBLE = (
    rf"(?:(?:{_WHEELCHAIR}|handicap(?:ped)?|ada|fully) )?(?:accessible|step free|barrier free)"
    rf"|{_WHEELCHAIR} (?:access|friendly)"
)
_HAS_TROUBLE = r"(?:have|has) (?:trouble|difficulty|a hard time)"
_LIMB = r"(?:knees?|hips?|legs?|ankles?|foot|feet)"
_BICYCLE = r"(?:e |folding )?(?:bikes?|bicycles?)"
_WALK = (
    r"walk(?:ing|s)?(?: (?:very|too|that|so|a))?"
    r"(?: (?:far|much|lot|bit|well|long(?: distances?| way)?|further|farther|more|at all))?"
)
_TRANSFER = r"(?:transfers?|changes|changing|transferring|connections)(?: buses| lines)?"
_TO_TRANSFER = rf"(?:(?:to )?(?:have to )?(?:make )?(?:an?|any|many|too many) )?{_TRANSFER}"
_TO_CHANGE = r"(?:having |to have |have )?(?:to )?(?:transfer|change|switch)(?: buses| lines)?"
_LEAST = (
    r"(?:as (?:few|little)|(?:the )?(?:least|fewest|shortest|minimum)(?: amount of| number of)?)"
)

# Each pattern is keyed by its field of `Preferences`.
_LIFTING_PATTERNS = {
    "wheelchair": compile_phrase(
        r"(?:<not>|no|no longer|dont (?:use|have)|never ?mind|forget)(?: in| using)?"
        rf"(?: {_POSSESSIVE})? {_WHEELCHAIR}"
        r"(?: access(?:ible)?)?(?: any ?more)?",
        rf"(?:i <not>|{NEED_NOT_BE_PATTERN})(?: an?| it)? (?:{_ACCESSIBLE}|elevators?)",
        rf"{_STAIRS} {IS_FINE_PATTERN}",
        rf"(?:{DONT_MIND_PATTERN}|i can (?:do|use|take|climb|manage)) {_STAIRS}",
    ),
    "bicycle": compile_phrase(
        r"(?:<not>|no|(?:dont|wont) (?:have|bring|take)|forget|never ?mind)"
        r"(?: (?:to )?(?:bring|tak)\w*| with)?"
        rf"(?: {_POSSESSIVE})? {_BICYCLE}(?: any ?more| after all| with me)?",
        rf"leav(?:e|ing) {_POSSESSIVE} {_BICYCLE}(?: (?:at )?home| behind)?",
    ),
    "less_walking": compile_phrase(
        rf"(?:an? )?(?:long |longer |more )?{_WALK} {IS_FINE_PATTERN}",
        rf"(?:{DONT_MIND_PATTERN}(?: an?| some)?(?: long| longer)?|(?:happy|fine|ok|okay)"
        r" (?:to|with)"
        rf"|(?<!\bif )(?:i|we) can) {_WALK}",
    ),
    "fewer_transfers": compile_phrase(
        rf"(?:{_TO_TRANSFER}|a change) {IS_FINE_PATTERN}",
        rf"{DONT_MIND_PATTERN} (?:{_TO_TRANSFER}|a change)|{NEED_NOT_BE_PATTERN} direct",
    ),
}
_STATEMENT_PATTERNS = {
    "wheelchair": compile_phrase(
        rf"{_SUBJECT}(?:(?:im|am|is|are|were|hes|shes|whos|be) (?:in|on|using)|uses?|have|has|got)"
        rf" {_POSSESSIVE} {_WHEELCHAIR}",
        rf"(?:{_SUBJECT}(?:im|am|is) )?(?:an? )?{_WHEELCHAIR} (?:users?|bound)",
        rf"{_SUBJECT}(?:{_CANNOT} (?:do|use|take|climb|manage|handle)|no|<not>) {_STAIRS}",
        rf"{_SUBJECT}needs? (?:an? |the )?(?:(?:stations?|stops?) (?:with|that ha\w+) (?:an? )?)?"
        r"(?:elevators?|ramps?)",
        rf"{_SUBJECT}(?:(?:im|am|is|are|were|hes|shes) in|uses?) {_POSSESSIVE} (?:chair|scooter)",
        rf"(?:{_LEAST}|fewer|{_HAS_TROUBLE} with) {_STAIRS}(?: as possible)?",
        rf"{_STAIRS} (?:are|is) (?:\S+ )?(?:hard|difficult|tough|a problem)"
        r"(?: for (?:me|her|him))?",
    ),
    "bicycle": compile_phrase(
        rf"(?<!\bif )(?<!\bcan )(?:i|we|ive|weve|ill|im|were)(?: am| will| be)*"
        rf" (?:have|got|have got|bringing|taking|on|with) {_POSSESSIVE} {_BICYCLE}"
        r"(?: with (?:me|us)| along)?",
        rf"(?:me and )?my {_BICYCLE} and i|me and my {_BICYCLE}",
    ),
    "less_walking": compile_phrase(
        rf"{_SUBJECT}(?:{_CANNOT}|<not>(?: to)?(?: have to)?|(?:dont like|hate)(?: to)?"
        rf"|{_HAS_TROUBLE}) {_WALK}",
        r"(?:no|less|minimal|minimi[sz]e|little|(?:a )?(?:short|shorter)"
        rf"|<not>(?: too| so)? (?:much|a lot of|a long|long)|too much|{_LEAST})"
        r" walk(?:ing|s)?(?: as possible| as i can| distance| possible)?",
        r"walk (?:less|as little as (?:possible|i can))|(?:thats )?too (?:far|long|much) to walk",
        rf"{_SUBJECT}(?:(?:(?:im|am|is) )?(?:on|using)|uses?|(?:walks? )?with|have|has|got)"
        rf"(?: {_POSSESSIVE})? (?:crutches|cane|walker)",
        rf"{_SUBJECT}(?:(?:have|has|got) )*(?:an? )?(?:bad|sore|broken|sprained) {_LIMB}",
        rf"{_SUBJECT}(?:broke|sprained|twisted|hurt) {_POSSESSIVE} {_LIMB}",
        rf"{_SUBJECT}(?:dont|doesnt) {_WALK}|(?:keep the )?walk(?:ing)? (?:short|to a minimum)",
    ),
    "fewer_transfers": compile_phrase(
        rf"(?<!there are )(?:no(?: more)?|fewer|less|minimal|minimi[sz]e|too many|{_LEAST})"
        rf" {_TRANSFER}"
        r"(?: as possible| possible)?",
        rf"(?:<not>|dont like|hate) (?:{_TO_TRANSFER}|{_TO_CHANGE}(?! (?:the|my|it|that)\b))",
        # "One train" is a count, and "the one train" a route.
        r"(?:(?<=is there )|(?<=\bon )|(?<=take )|(?<=want )|(?<=stay on ))(?:(?:just|only) )?"
        r"(?:1|a single) bus(?: only| the whole way)?|(?<!the )1 bus (?:only|the whole way)",
    ),
}
# These words also occur in questions: "is it accessible", "can I bring my bike".
_TOPIC_PATTERNS = {
    "wheelchair": compile_phrase(
        rf"(?:(?:has|needs|have) to be |must be )?(?:{_ACCESSIBLE})(?: (?:stops|stations))?"
        r"(?: only)?",
        rf"(?:(?:with|in|for) {_POSSESSIVE} )?{_WHEELCHAIR}",
    ),
    "bicycle": compile_phrase(
        rf"(?:(?:with|bring|bringing|take|taking|for) {_POSSESSIVE} ){_BICYCLE}"
        r"(?: with (?:me|us)| along| on board)?",
        rf"{_BICYCLE} friendly|(?:allows?|takes) {_BICYCLE}",
    ),
    "fewer_transfers": compile_phrase(
        r"direct(?:ly)?(?: only)?|non ?stop|(?:a )?(?:1|single) seat ride|straight through",
        r"(?:just|only) 1 (?:bus|ride)",
    ),
}
_QUESTION_OPENER = re.compile(
    r"(?:^|\b(?:and|but|so|ok|okay|also|thanks|you|yes|no|now) )(?:is|are|will|would)\b(?! like)"
    r"(?! there (?:an?|any) (?:\S+ ){1,3}(?:bus|buses|route|trip|way|option|connection|1)\b)"
    r"|\b(?:(?:is|will) (?:it|that|this|the)|are they|does|do (?:they|the|i)|am i|which|whether"
    r"|(?:if|know) (?:its|it is|i can|\S+ is)|(?:can|could|may) (?:i|we|you)"
    r" (?:bring|take|put|board)"
    r"|do you (?:allow|take)|how (?:many|much)|where)\b"
)
_WHOLE_TRIP = re.compile(r"\bfrom .* to \S|\bto .* from \S")
_ANY_VEHICLE = compile_phrase(
    r"any (?:(?:kind|type|sort|mode|form) of )?(?:vehicle|mode|transport|transportation|transit)"
    rf"(?: {IS_FINE_PATTERN}| will do)?"
)
_COMPASS_POINT = "north|south|east|west"
_DIRECTION = compile_phrase(
    r"(?:(?:going|heading|headed|traveling|travelling) )?"
    rf"(?P<bound>in|out|{_COMPASS_POINT}) ?bound",
    r"(?:going|heading|headed|traveling|travelling|(?<=bus )|(?<=<route> )) ?"
    rf"(?P<point>{_COMPASS_POINT})"
    r"(?=$| (?:from|at|on|to|please|now|<\w+>)(?!\S))",
)


def extract_preferences(sentence: Sentence) -> tuple[Preferences, Preferences]:
    """Return the preferences that `sentence` sets and lifts, other than vehicles and routes."""
    lifted = {field for field, pattern in _LIFTING_PATTERNS.items() if _tag_all(sentence, pattern)}
    stated = {
        field for field, pattern in _STATEMENT_PATTERNS.items() if _tag_all(sentence, pattern)
    }
    for field, pattern in _TOPIC_PATTERNS.items():
        for match in sentence.find_matches(pattern):
            opener = _QUESTION_OPENER.search(match.string)
            is_question = opener and opener.start() < len(get_text_before(match))
            if not is_question or _WHOLE_TRIP.search(match.string):
                sentence.replace_match(match, "<preference>")
                stated.add(field)
    vehicles = frozenset(Vehicle if _tag_all(sentence, _ANY_VEHICLE) else ())
    return _build_flags(stated), replace(
        _build_flags(lifted - stated),
        required_vehicles=vehicles,
        only_vehicles=vehicles,
        excluded_vehicles=vehicles,
    )


def add_constraints(
    preferences: Preferences,
    lifted: Preferences,
    vehicles: Sequence[VehicleMention],
    routes: Sequence[RouteMention],
) -> tuple[Preferences, Preferences]:
    """Return `preferences` and `lifted` with the constraints on `vehicles` and `routes`."""

    def select_kinds(*constraints: Constraint) -> frozenset[Vehicle]:
        mentions = (mention for mention in vehicles if mention.constraint in constraints)
        return frozenset(kind for mention in mentions for kind in mention.kinds)

    def select_names(constraint: Constraint) -> frozenset[str]:
        return frozenset(mention.name for mention in routes if mention.constraint is constraint)

    # In "the 7 train" the vehicle only describes the route.
    named = [
        mention.kinds
        for mention in vehicles
        if mention.constraint is Constraint.REQUESTED and not (mention.is_generic or routes)
    ]
    only, optional = select_kinds(Constraint.ONLY), select_kinds(Constraint.OPTIONAL)
    required = frozenset[Vehicle]().union(*named) - only
    excluded = select_kinds(Constraint.EXCLUDED)
    if required < excluded or only < excluded:  # "no trains, only the commuter rail"
        excluded -= required | only
    # "61C, not 61A" is a correction, which excludes nothing.
    is_replaced = bool(select_names(Constraint.REQUESTED))
    return replace(
        preferences,
        required_vehicles=required - excluded,
        only_vehicles=only - excluded,
        excluded_vehicles=excluded,
        only_routes=select_names(Constraint.ONLY),
        excluded_routes=frozenset() if is_replaced else select_names(Constraint.EXCLUDED),
    ), replace(
        lifted,
        required_vehicles=lifted.required_vehicles | optional,
        only_vehicles=lifted.only_vehicles | optional,
        excluded_vehicles=lifted.excluded_vehicles | select_kinds(Constraint.ALLOWED),
        only_routes=select_names(Constraint.OPTIONAL),
        excluded_routes=select_names(Constraint.ALLOWED),
    )


def extract_direction(sentence: Sentence) -> str | None:
    """Return "inbound", "outbound" or a compass point."""
    for match in sentence.tag_matches(_DIRECTION, "<direction>"):
        word = match["bound"] or match["point"]
        return f"{word}bound" if word in ("in", "out") else word
    return None


def _tag_all(sentence: Sentence, pattern: re.Pattern[str]) -> bool:
    return bool(sentence.tag_matches(pattern, "<preference>"))


def _build_flags(fields: set[str]) -> Preferences:
    return Preferences(
        wheelchair="wheelchair" in fields,
        bicycle="bicycle" in fields,
        less_walking="less_walking" in fields,
        fewer_transfers="fewer_transfers" in fields,
    )
