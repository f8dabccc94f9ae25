"""Loading, validation and rendering of prompt templates."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from voicebot.common.errors import InputError
from voicebot.common.text_files import flatten_sections, read_toml
from voicebot.dialog.formatting import capitalize_phrase
from voicebot.dialog.state import Phrase
from voicebot.text.normalization import normalize_line

# Placeholders in another template syntax, or malformed ones. TTS would speak them literally.
_INVALID_PLACEHOLDER = re.compile(
    r"(?<!\$)\{+ ?\w[^{}]{0,30}\}+|%(?:s\b|\(\w+\)s)|\$\{(?![a-z_]+\})\w*|\$\(\w*"
)


class PromptTemplates:
    def __init__(
        self,
        defaults: Path,
        replacements: Path | None,
        strict_key_prefix: str,
        extra_placeholders: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Load `defaults`, overridden by `replacements`.

        A replacement may use the placeholders of its default, and its key's `extra_placeholders`.
        One for a key that starts with `strict_key_prefix` must keep every placeholder.
        """
        texts = _read_prompt_file(defaults)
        for key, text in (_read_prompt_file(replacements) if replacements else {}).items():
            if key not in texts:
                error: str | None = f"is not a prompt key. Use a key from {defaults}."
            else:
                known = Template(texts[key]).get_identifiers()
                known += (extra_placeholders or {}).get(key, ())
                error = _find_template_error(text, known, key.startswith(strict_key_prefix))
            if error:
                raise InputError(f'In {replacements}, "{key}" {error}')
            texts[key] = text
        # Split before substitution, so that a period in a field's value does not end a sentence.
        self._sentences = {key: re.split(r"(?<=[.?!]) +", text) for key, text in texts.items()}

    def render_prompt(self, key: str, **fields: Phrase) -> list[Phrase]:
        """Return one phrase per sentence of template `key`, with `fields` substituted."""
        return [_render_sentence(sentence, fields) for sentence in self._sentences[key]]

    def render_clauses(self, key: str, **fields: Phrase) -> list[Phrase]:
        """Return `render_prompt`, but with the first sentence split at its first comma."""
        first, *others = self._sentences[key]
        clause, *remainder = re.split(r"(?<=,) ", first, maxsplit=1)
        return [
            capitalize_phrase(_substitute_fields(clause, fields)),
            *(_substitute_fields(text, fields) for text in remainder),
            *(_render_sentence(sentence, fields) for sentence in others),
        ]


def _render_sentence(text: str, fields: Mapping[str, Phrase]) -> Phrase:
    """Return `text` with `fields`. A whole sentence, unlike a fragment, starts with a capital."""
    phrase = _substitute_fields(text, fields)
    return capitalize_phrase(phrase) if text.endswith((".", "?", "!")) else phrase


def _substitute_fields(text: str, fields: Mapping[str, Phrase]) -> Phrase:
    template = Template(text)
    return Phrase(
        template.safe_substitute({name: field.display_text for name, field in fields.items()}),
        template.safe_substitute({name: field.tts_text for name, field in fields.items()}),
    )


def _find_template_error(text: str, known: list[str], is_strict: bool) -> str | None:
    used = Template(text).get_identifiers()
    unknown = [
        *(f"${name}" for name in used if name not in known),
        *_INVALID_PLACEHOLDER.findall(text),
    ]
    if unknown:
        valid_names = ", ".join(f"${name}" for name in known) or "none"
        return f"cannot use {unknown[0]}. Valid placeholders: {valid_names}."
    if is_strict and (missing := set(known) - set(used)):
        return f"must keep ${min(missing)}, so that the caller can detect a recognition error."
    return None


def _read_prompt_file(path: Path) -> dict[str, str]:
    texts = {}
    for key, text in flatten_sections(read_toml(path)).items():
        texts[key] = normalize_line(text) if isinstance(text, str) else ""
        if not texts[key] or "." not in key:
            raise InputError(f'In {path}, "{key}" must be a non-empty string inside a [section].')
    return texts
