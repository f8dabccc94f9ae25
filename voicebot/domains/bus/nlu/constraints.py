"""Classification of the words around a vehicle or a route: "only", "avoid", "is fine"."""

import re
from enum import Enum, auto

from voicebot.dialog.nlu.sentence import Sentence, get_text_after, get_text_before


class Constraint(Enum):
    REQUESTED = auto()  # "by ferry"
    ONLY = auto()  # "only buses"
    EXCLUDED = auto()  # "no ferry"
    ALLOWED = auto()  # "the ferry is fine"
    OPTIONAL = auto()  # "it doesn't have to be a bus"

    @property
    def is_positive(self) -> bool:
        return self in (Constraint.REQUESTED, Constraint.ONLY)


IS_FINE_PATTERN = (
    r"(?:is|are|(?:would|will) be)(?: also)? (?:fine|ok|okay|alright|all right|no problem)"
    r"(?: (?:to(?=$)|now|after all|then|(?:with|by|for) (?:me|us)))*"
)
DONT_MIND_PATTERN = r"(?:i|we) (?:dont|do <not>|wouldnt) mind"
NEED_NOT_BE_PATTERN = r"(?:it )?(?:doesnt|does <not>) (?:have|need) to be"
_VERB = r"(?:to )?(?:go|going|get|take|taking|use|using|ride|riding|be|travel)"
_LINK = rf"(?: {_VERB})?(?: (?:on|by|via))?(?: (?:the|an?|any))?(?: route| number| line)?"
# The earlier items of a list: "no buses or ferries".
_LIST = rf"(?: (?:bus|buses|<route>)(?: bus)? (?:or|and|nor){_LINK})*"
_NEGATION = (
    r"<not>|(?:dont|never|cant|cannot|wont)(?= (?:take|use|ride|go|like|put|do|stand))"
    r"(?: like| put me| do| stand)?|(?:get|got) (?:sea|car)?sick(?= on)"
    r"|skip|exclude|hate|(?:stay|keep me) off(?: of)?|stay away from"
)
_CUES_BEFORE = [
    (constraint, re.compile(rf"(?<!\S)(?P<cue>{cue}){_LINK}{_LIST} $"))
    for constraint, cue in (
        (Constraint.ALLOWED, rf"{DONT_MIND_PATTERN}|(?:im|i am) (?:fine|ok|okay) with|include"),
        (Constraint.OPTIONAL, NEED_NOT_BE_PATTERN),
        (Constraint.EXCLUDED, _NEGATION),
        (Constraint.ONLY, r"(?<!the )only(?: want| wanna)?|nothing but|stick (?:to|with)"),
        (Constraint.ONLY, r"(?:just|strictly|entirely)(?= (?:on|by|use|using|tak\w+|the) )"),
    )
]
_NOUN = "(?: (?:bus|buses|line|route))?"
_ONLY_AFTER = "only|the (?:whole|entire) way"
_CLAUSE_START = r"(?:please|from|to|i|im|we|and|but|so|because|no|if|<\w+>)"
_CUES_AFTER = [
    (Constraint.ALLOWED, re.compile(rf"{_NOUN} (?P<cue>{IS_FINE_PATTERN})(?!\S)")),
    (Constraint.ONLY, re.compile(rf"{_NOUN} (?P<cue>{_ONLY_AFTER})(?=$| {_CLAUSE_START}(?!\S))")),
]
_BARE_NO = re.compile(
    r"(?<!\S)(?<!\bis )(?<!theres )(?<!\bare )(?<!\bwas )"
    r"(?P<cue>no(?: more)?)(?: (?:bus|buses) (?:or|and|nor))* $"
)
_AFTER_BARE_NO = re.compile(r"$| (?:please|thanks?|from|to|or|and|nor|just|only|i|im|this time)\b")


def tag_constraint(sentence: Sentence, match: re.Match[str], accepts_bare_no: bool) -> Constraint:
    """Return the constraint on the one token of `match`, and tag the words that express it.

    The token count is unchanged. `accepts_bare_no` makes "no X" an exclusion, not a correction.
    """
    before, after = get_text_before(match), get_text_after(match)
    cues = [(constraint, pattern.search(before), 0) for constraint, pattern in _CUES_BEFORE]
    cues += [(constraint, pattern.match(after), match.end()) for constraint, pattern in _CUES_AFTER]
    if accepts_bare_no and _AFTER_BARE_NO.match(after):
        cues.append((Constraint.EXCLUDED, _BARE_NO.search(before), 0))
    for constraint, cue, offset in cues:
        if cue:
            start = match.string.count(" ", 0, offset + cue.start("cue"))
            for index in range(start, start + cue["cue"].count(" ") + 1):
                sentence.merge_tokens(index, index + 1, "<preference>")
            return constraint
    return Constraint.REQUESTED
