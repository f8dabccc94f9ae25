"""Segmentation of a tagged sentence into clauses, for the rules that depend on a word's scope."""

from collections.abc import Iterable
from dataclasses import dataclass

from voicebot.dialog.nlu.sentence import Sentence
from voicebot.dialog.nlu.vocabulary import parse_word_set
from voicebot.domains.bus.frame import PlaceMention
from voicebot.domains.bus.nlu.name_spans import DETERMINERS, SLOTS_BY_TAG
from voicebot.text.tokenizer import Token

_CLAUSE_OPENERS = parse_word_set("""
    i i'm im i've ive i'll i'd we we're we've we'll we'd he he's she she's they they're it's
    and so but because cause since then
""")


@dataclass(frozen=True)
class TaggedClause:
    tokens: list[Token]

    @property
    def words(self) -> list[str]:
        return [token.word for token in self.tokens]

    @property
    def surface_text(self) -> str:
        return " ".join(token.surface_form for token in self.tokens)

    @property
    def has_place_marker(self) -> bool:
        return self.tokens[0].word in SLOTS_BY_TAG


def split_tagged_clauses(tagged: Sentence, mentions: Iterable[PlaceMention]) -> list[TaggedClause]:
    """Split `tagged` before each subject, conjunction and place marker outside `mentions`."""
    names = "|".join(f" {mention.text} " for mention in mentions) + "|"
    clauses: list[TaggedClause] = []
    previous = Token("", "")
    for token in tagged.tokens:
        first_word = token.surface_form.partition(" ")[0]
        is_after_value = (
            previous.word in ("<time>", "<day>") or f" {previous.surface_form} |" in names
        )
        is_boundary = (
            (token.word in SLOTS_BY_TAG and token.surface_form != "get")  # "the kids get out"
            or first_word in _CLAUSE_OPENERS
            or (first_word in DETERMINERS and is_after_value and token.word != "<day>")
        ) and f" {previous.surface_form} {token.surface_form} " not in names
        if is_boundary or not clauses:
            clauses.append(TaggedClause([]))
        clauses[-1].tokens.append(token)
        previous = token
    return clauses
