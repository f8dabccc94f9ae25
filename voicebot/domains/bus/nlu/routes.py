"""Extraction of route names: "sixty one c", "P76", "seven one dee", "the Q"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import (
    Sentence,
    compile_phrase,
    get_text_after,
    get_text_before,
)
from voicebot.dialog.nlu.vocabulary import OUT_OF_DOMAIN_WORDS
from voicebot.domains.bus.frame import ANY_ROUTE
from voicebot.domains.bus.nlu.constraints import Constraint, tag_constraint
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS
from voicebot.text.tokenizer import tokenize_text
from voicebot.transit.places.names import STREET_TYPES, canonicalize_word

_LETTER_HOMOPHONES = {
    "ay": "a", "hey": "a", "be": "b", "bee": "b", "sea": "c", "see": "c", "si": "c", "dee": "d",
    "gee": "g", "jay": "j", "kay": "k", "el": "l", "elle": "l", "oh": "o", "pea": "p", "pee": "p",
    "ex": "x", "axe": "x", "acts": "x", "eggs": "x", "why": "y",
}  # fmt: skip
_LETTER = f"(?:[a-z]|{'|'.join(_LETTER_HOMOPHONES)})"
_NUMBERED_ROUTE = compile_phrase(
    rf"(?:(?P<prefix>{_LETTER}) )?(?P<digits>\d{{1,4}}(?: \d{{1,2}}){{0,3}})"
    rf"(?:th(?= x\b))?(?:(?(prefix)(?! [a-z] \d)) (?P<suffix>{_LETTER}))?"
)
# These are letters only between an article and a vehicle: "the queue train".
_ROUTE_LETTER_HOMOPHONES = _LETTER_HOMOPHONES | {
    "queue": "q", "cue": "q", "are": "r", "em": "m", "en": "n", "end": "n", "eff": "f", "zee": "z",
}  # fmt: skip
_LETTER_ROUTE = compile_phrase(rf"[a-z]|{'|'.join(_ROUTE_LETTER_HOMOPHONES)}")
_LETTER_ARTICLE = re.compile(
    r"(?:\b(?:the|an|last|1st|route|line)|<previous>|<soonest>|<direction>|\w+town|\bbound) $"
)
_LETTER_NOUN = re.compile(r" (?:bus|buses|line|branch|route)\b")
_NAME_AFTER = re.compile(r" (?:\d|street\b|st\b|ave)")
_ONE_AFTER_ARTICLE = compile_phrase(
    r"(?:(?<=\bnext )|(?<=\blast )|(?<=\b1st ))1(?= (?:at|from|to|bus|<direction>)(?!\S))",
    r"(?<=\bthe )(?<!thats the )(?<!that is the )1"
    rf"(?! (?:after|before|\d+|<colon>|[ap]m|oclock|{_LETTER})(?!\S))",
)
_BEFORE_ROUTE_ONE = re.compile(r"(?:\bon|<not>|\btake|\d (?:and|or)) the $")
_COUNTED_WORDS = {"of", "miles", "blocks", "stops", "transfers", "dollars", "bikes", "year"}
_ROUTE_TAG = compile_phrase("<route>")
_ANY_ROUTE_PHRASE = compile_phrase(
    r"(?:any|whichever|whatever|all) (?:of the |the )?(?:bus|buses|routes?|line)"
)
_ANY_ANSWER = compile_phrase(
    r"any(?:thing| 1)?|whichever|whatever|either|all|skip|<dont_know>|<soonest>"
)
_ROUTE_NOUN_BEFORE = re.compile(r"\b(?:route|bus|number|line) $")
_ROUTE_NOUN_AFTER = re.compile(r" (?:(?:bus|route|line|express)\b|<direction>)")
_ARTICLE = re.compile(r"(?:\b(?:the|last|1st|the downtown)|<previous>|<soonest>|<direction>) $")
_ROUTE_CUE_BEFORE = re.compile(
    r"(?:\broute|<soonest>|\b(?:on|take|taking|catch|ride|want) (?:the|an?)) $"
)
_CLOCK_UNIT = re.compile(r" (?:<colon>|oclock|[ap]m|hours?|minutes?)(?!\S)")
_CLOCK_DIGITS = re.compile(r"([1-9]|1[0-2]) (?!\1)[0-5]\d")
_STATEMENT_PREFIX = re.compile(r"\b(?:im|am|its|thats|have|for) $")  # "I'm sixty five"
_PLACE_NAME_CONTEXT = re.compile(r"(?:\d|number|route|\band) $")
_ROUTE_VERB_AFTER = re.compile(r" (?:go|run|stop|come|serve)\b")


@dataclass(frozen=True)
class RouteMention:
    name: str
    constraint: Constraint


def list_route_mentions(sentence: Sentence) -> list[RouteMention]:
    """Return the tagged routes in sentence order, and tag the words that constrain them."""
    return [
        RouteMention(
            sentence.tokens[get_text_before(match).count(" ")].surface_form,
            tag_constraint(sentence, match, accepts_bare_no=False),
        )
        for match in _ROUTE_TAG.finditer(sentence.text)
    ]


def extract_any_route(sentence: Sentence, expected_slot: ExpectedSlot) -> str | None:
    if sentence.tag_matches(_ANY_ROUTE_PHRASE, "<route>") or (
        expected_slot == "route" and _ANY_ANSWER.search(sentence.text)
    ):
        return ANY_ROUTE
    return None


class RouteExtractor:
    """Replaces each route with a "<route>" token whose surface form is the route name."""

    def __init__(self, names: Sequence[str]) -> None:
        words = {name: [token.word for token in tokenize_text(name)] for name in names}
        self._names = {
            "".join(name_words): name for name, name_words in words.items() if name_words
        }
        # "Route 28" is also "the 28".
        self._names = {
            key.removeprefix("route"): name for key, name in self._names.items() if key != "route"
        } | self._names
        self._has_letter_routes = any(len(key) == 1 and key.isalpha() for key in self._names)
        self._prefixes = {key[:end] for key in self._names for end in range(1, len(key))}
        named_routes = [
            " ".join(name_words[:-1] if name_words[1:] and name_words[-1] == "line" else name_words)
            for name_words in words.values()
            if name_words and not _NUMBERED_ROUTE.fullmatch(" ".join(name_words))
        ]
        # Initials may be spelled out: "S L one".
        named_routes += [re.sub(r"^(\w)(\w)(?= \d)", r"\1 \2", name) for name in named_routes]
        named_routes = [name for name in dict.fromkeys(named_routes) if len(name) > 1]
        options = "|".join(sorted(named_routes, key=len, reverse=True)) or "(?!)"
        self._named_route_pattern = compile_phrase(
            rf"(?P<name>{options})(?P<cue> (?:line|route|bus))?"
        )

    def add_express_variants(self, mentions: Sequence[RouteMention]) -> list[RouteMention]:
        """Return `mentions` with "6X" for each "6" that is excluded, or allowed again."""
        constraints = Constraint.EXCLUDED, Constraint.ALLOWED
        return [*mentions] + [
            RouteMention(variant, mention.constraint)
            for mention in mentions
            if mention.constraint in constraints
            and (variant := self._names.get(f"{mention.name.lower()}x"))
        ]

    def has_route(self, spelling: str) -> bool:
        return spelling in self._names

    def is_route_prefix(self, spelling: str) -> bool:
        """Return whether further speech can extend `spelling` to another route name.

        "61" may become "61C", and "sixty" may become "sixty one", but "six" cannot become "sixty".
        """
        suffixes = [key[len(spelling) :] for key in self._names if key.startswith(spelling)]
        if re.fullmatch(r"[a-z]?[2-9]0", spelling):
            return spelling[:-1] in self._prefixes
        return any(suffix and (suffix[0].isalpha() or spelling.isalpha()) for suffix in suffixes)

    def tag_marked_routes(self, sentence: Sentence, expected_slot: ExpectedSlot) -> None:
        """Tag the routes that their letters or the adjacent words identify."""
        # Named routes are tagged first, since they may contain a number: "Metro L1".
        self.tag_named_routes(sentence, expected_slot)
        self.tag_numbered_routes(sentence, expected_slot, allow_bare=False)
        self._tag_letter_routes(sentence, expected_slot)

    def tag_numbered_routes(
        self, sentence: Sentence, expected_slot: ExpectedSlot, *, allow_bare: bool
    ) -> None:
        """Tag the numbered routes. With `allow_bare`, an unmarked number counts."""
        for match in sentence.find_matches(_NUMBERED_ROUTE):
            if _CLOCK_UNIT.match(match.string, match.end("digits")):
                continue
            number = self._parse_route_number(match["digits"].split())
            prefix, suffix = self._parse_letter_affixes(match, number, expected_slot)
            is_route = prefix or suffix or self._has_route_marker(match, number, expected_slot)
            if not (
                is_route or (allow_bare and self._is_likely_route(match, number, expected_slot))
            ):
                continue
            start = get_text_before(match).count(" ") + (bool(match["prefix"]) and not prefix)
            length = bool(prefix) + len(match["digits"].split()) + bool(suffix)
            spelling = prefix + number + suffix
            swapped = self._names.get(suffix + number + prefix)  # "sixty eight P"
            name = self._names.get(spelling) or swapped or spelling.upper()
            sentence.merge_tokens(start, start + length, "<route>", name)

    def tag_route_one(self, sentence: Sentence) -> None:
        """Tag the digit in "the next 1 at Harvard", which other rules would read as a pronoun."""
        for match in sentence.find_matches(_ONE_AFTER_ARTICLE) if self.has_route("1") else ():
            if sentence.tokens[get_text_before(match).count(" ")].surface_form == "1":
                sentence.replace_match(match, "<route>", self._names["1"])

    def tag_named_routes(self, sentence: Sentence, expected_slot: ExpectedSlot) -> None:
        """Tag the routes named in words.

        A one-word name needs a cue, since it may also be a place or a common word.
        """
        for match in sentence.find_matches(self._named_route_pattern):
            is_marked = (
                match["cue"]
                or expected_slot == "route"
                or _ROUTE_CUE_BEFORE.search(get_text_before(match))
            )
            if is_marked or " " in match["name"]:
                key = match["name"].replace(" ", "")
                name = self._names.get(key) or self._names[f"{key}line"]
                sentence.replace_match(match, "<route>", name)

    def _tag_letter_routes(self, sentence: Sentence, expected_slot: ExpectedSlot) -> None:
        """Tag "the Q" and "the B train". A letter that the timetable lacks needs an article."""
        for match in sentence.find_matches(_LETTER_ROUTE):
            letter, after = _ROUTE_LETTER_HOMOPHONES.get(match[0], match[0]), get_text_after(match)
            has_article = bool(_LETTER_ARTICLE.search(get_text_before(match)))
            has_noun = bool(_LETTER_NOUN.match(after))
            is_final = not after or after.split()[0] in ("from", "to", "at")
            if letter != match[0]:
                is_route = has_article and has_noun and self.has_route(letter)
            elif letter in "ai" or not self.has_route(letter):
                is_likely = self._has_letter_routes and (has_noun or is_final)
                is_route = has_article and (is_likely or (has_noun and letter not in "ai"))
            else:
                is_answer = expected_slot == "route" and match[0] == match.string
                is_route = has_noun or is_answer or (has_article and not _NAME_AFTER.match(after))
            if is_route:
                sentence.replace_match(match, "<route>", self._names.get(letter, letter.upper()))

    def _parse_letter_affixes(
        self, match: re.Match[str], number: str, expected_slot: ExpectedSlot
    ) -> tuple[str, str]:
        """Return the route letters before and after `number`, each "" if absent."""
        raw_prefix, raw_suffix = match["prefix"] or "", match["suffix"] or ""
        prefix, suffix = (_LETTER_HOMOPHONES.get(word, word) for word in (raw_prefix, raw_suffix))
        # A homophone counts as a letter only if the timetable has the resulting route.
        if (prefix != raw_prefix or prefix in ("a", "i")) and not self.has_route(prefix + number):
            prefix = ""
        is_word = suffix == "i" or (
            suffix != "a" and raw_suffix in COMMON_WORDS and get_text_after(match)
        )
        is_clock = int(match["digits"].split()[0]) <= 12 or len(match["digits"]) > 2
        is_meridiem = (
            suffix in ("a", "p")
            and expected_slot == "time"
            and is_clock
            and not get_text_after(match)
        )
        is_zero = suffix == "o" and get_text_after(match)[1:2].isdecimal()  # "seven o five"
        if (is_word or is_meridiem or is_zero) and not self.has_route(prefix + number + suffix):
            suffix = ""
        return prefix, suffix

    def _has_route_marker(
        self, match: re.Match[str], number: str, expected_slot: ExpectedSlot
    ) -> bool:
        """Return whether the adjacent words mark a `number` without letters as a route."""
        before, after = get_text_before(match), get_text_after(match)
        if before.endswith((" at number ", " opposite number ")):
            return False  # a house number
        if before == "route " and expected_slot in ("origin", "destination"):
            return self.has_route(number)  # or else a highway
        if _CLOCK_DIGITS.fullmatch(match["digits"]) and len(number) < 3 and before.endswith("the "):
            return False  # "the five fifteen train"
        is_named = bool(_ROUTE_NOUN_BEFORE.search(before) or _ROUTE_NOUN_AFTER.match(after))
        is_clock = " " in match["digits"] or len(number) > 2 or expected_slot == "time"
        is_pronoun = number == "1" and not (  # "the one at five"
            _BEFORE_ROUTE_ONE.search(before) or _ROUTE_VERB_AFTER.match(after)
        )
        is_implied = bool(_ARTICLE.search(before)) and not is_pronoun
        if expected_slot == "time" and before.endswith("route "):
            return True
        return (is_named or is_implied) and (self.has_route(number) or not is_clock)

    def _is_likely_route(
        self, match: re.Match[str], number: str, expected_slot: ExpectedSlot
    ) -> bool:
        """Return whether an unmarked `number`, which is not a time, is probably a route."""
        if expected_slot == "route":
            return True
        following = [canonicalize_word(word) for word in get_text_after(match).split()[:3]] or [""]
        is_address = following[0] not in COMMON_WORDS and not STREET_TYPES.isdisjoint(following)
        is_address |= following[0] == "<name>" and expected_slot in ("origin", "destination")
        before = get_text_before(match)
        is_house_number = match["digits"].count(" ") > 1 or _PLACE_NAME_CONTEXT.search(before)
        is_remark = bool(_STATEMENT_PREFIX.search(before)) or following[0] in _COUNTED_WORDS
        is_remark |= not OUT_OF_DOMAIN_WORDS.isdisjoint(match.string.split())
        is_key_press = match[0] == match.string and len(number) == 1 and expected_slot != "origin"
        if is_address or is_house_number or is_remark or is_key_press or number == "1":
            return False
        return self.has_route(number) or (12 < int(number) < 100 and following[0] != "<name>")

    def _parse_route_number(self, parts: list[str]) -> str:
        """Join spoken `parts` into a route number: "eight two" is 82.

        After a restart, as in "eighty two, eight two" or "seven, seventy eight", only the end
        counts.
        """
        if len(parts) == 2 and re.fullmatch(r"[2-9]0 [1-9]", " ".join(parts)):
            return parts[0][0] + parts[1]
        tails = ["".join(parts[start:]) for start in range(len(parts))]
        tails = [tail for tail in tails if len(tail) > 1] or tails
        known = (tail for tail in tails if self.has_route(tail) or tail in self._prefixes)
        is_restart = len(tails[0]) > 3 or tails[0][0] == tails[-1][0]
        return next(known, tails[-1] if is_restart else tails[0])
