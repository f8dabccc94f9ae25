"""Sentence generation from templates, which have `(a|b)` alternatives and `{name}` fields."""

import re
from collections.abc import Iterator, Mapping, Sequence
from random import Random

from voicebot.common.text_files import read_toml
from voicebot.domains.bus.turn_classifier import TurnKind
from voicebot.training.turn_classifier.examples import DATA_DIRECTORY, Example

Fillers = Mapping[str, Sequence[str]]

_FIELD_PATTERN = re.compile(r"\{(\w+)\}")
_ALTERNATIVES_PATTERN = re.compile(r"\(([^()]*)\)")
_NAME_FIELDS = ("place", "street", "landmark", "name")
_QUESTION_PREFIX_RATE = 0.4
_QUESTION_SUFFIX_RATE = 0.12
_STATEMENT_AFFIX_RATE = 0.06
_SAMPLES_PER_QUESTION = 8
_SAMPLES_PER_STATEMENT = 20
_QUESTION_WEIGHT = 4.0  # each kind of question has far fewer examples than `request`


def read_fillers() -> Fillers:
    return read_toml(DATA_DIRECTORY / "fillers.toml")


def read_templates(kind: TurnKind) -> list[str]:
    return (DATA_DIRECTORY / "templates" / f"{kind}.txt").read_text("utf-8").splitlines()


def expand_template(template: str, fillers: Fillers, rng: Random) -> str:
    """Return one random sentence of `template`. Alternatives and fields may be nested."""
    text, replacement_count = template, 1
    while replacement_count:
        text, replacement_count = _ALTERNATIVES_PATTERN.subn(
            lambda match: rng.choice(match[1].split("|")), text
        )
        if not replacement_count:
            text, replacement_count = _FIELD_PATTERN.subn(
                lambda match: rng.choice(fillers[match[1]]), text
            )
    return " ".join(text.split())


def list_template_texts() -> Iterator[str]:
    """Yield the literal text of all templates and fillers, except for place names."""
    templates = [template for kind in TurnKind for template in read_templates(kind)]
    for name, values in read_fillers().items():
        templates += [] if name in _NAME_FIELDS else values
    return (_FIELD_PATTERN.sub(" ", template) for template in templates)


def generate_examples(rng: Random) -> Iterator[Example]:
    fillers = read_fillers()
    for kind in TurnKind:
        sample_count = _SAMPLES_PER_QUESTION if kind.answer_kind else _SAMPLES_PER_STATEMENT
        weight = _QUESTION_WEIGHT if kind.answer_kind else 1.0
        for template in read_templates(kind):
            texts = (
                expand_template(_add_affixes(template, kind, rng), fillers, rng)
                for _ in range(sample_count)
            )
            for text in dict.fromkeys(texts):
                yield Example(text, kind, "templates", template, weight)


def _add_affixes(template: str, kind: TurnKind, rng: Random) -> str:
    is_long_request = kind is TurnKind.REQUEST and template.count(" ") > 3
    if kind.answer_kind or is_long_request:
        prefix = "{question_prefix}" * (rng.random() < _QUESTION_PREFIX_RATE)
        suffix = "{question_suffix}" * (rng.random() < _QUESTION_SUFFIX_RATE)
    else:
        prefix = "{statement_prefix}" * (rng.random() < _STATEMENT_AFFIX_RATE)
        suffix = "{statement_suffix}" * (rng.random() < _STATEMENT_AFFIX_RATE)
    return f"{prefix} {template} {suffix}"
