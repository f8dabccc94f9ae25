import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.common.errors import InputError
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.prompts import load_prompts


def test_render_prompt_inserts_field_values_literally():
    name = Phrase("St. Mary's $time", "Saint Mary's")
    assert load_prompts().render_prompt("read_back.origin", value=name) == [
        Phrase("From St. Mary's $time.", "From Saint Mary's.")
    ]


def test_load_prompts_applies_replacement_file(tmp_path):
    path = tmp_path / "prompts.toml"
    path.write_text('[ask]\norigin = "Café first. Where from?"', encoding="utf-16")
    assert [phrase.display_text for phrase in load_prompts(path).render_prompt("ask.origin")] == [
        "Café first.",
        "Where from?",
    ]


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ('[ask]\norigen = "Where?"', "ask.origen"),
        ('[ask]\norigin = "From $town?"', r"cannot use \$town"),
        ('[ask]\norigin = ""', "must be a non-empty string"),
        ('[trip]\nheading = "Here you are."', r"must keep \$destination"),
        ('[ask]\nhour = "When {day}?"', "cannot use {day}"),
        ('[ask]\nhour = "When %(day)s?"', "cannot use %"),
        ('[ask]\nhour = "When ${day.__class__}?"', r"cannot use \${day"),
        ('[ask]\nhour = "When ${day?"', r"cannot use \${day"),
        ('[ask]\norigin = ["Where?"]', "must be a non-empty string"),
        ("[ask", "not valid TOML"),
    ],
)
def test_load_prompts_rejects_invalid_template(tmp_path, text, expected_error):
    (tmp_path / "prompts.toml").write_text(text)
    with pytest.raises(InputError, match=expected_error):
        load_prompts(tmp_path / "prompts.toml")


def test_load_prompts_accepts_newlines_and_dollar_amounts(tmp_path):
    (path := tmp_path / "prompts.toml").write_text('ask.hour = """It is $2.\n  When ${day}?"""')
    sentences = load_prompts(path).render_prompt("ask.hour", day=Phrase("today", "today"))
    assert [phrase.display_text for phrase in sentences] == ["It is $2.", "When today?"]


TEMPLATE_TEXTS = st.lists(st.sampled_from([*"${}%.?\n \x1b", "day", "$day", "s", "é"])).map("".join)


@given(
    TEMPLATE_TEXTS.map(lambda text: f"ask.hour = {json.dumps(text)}".encode())
    | st.binary(max_size=30)
)
def test_load_prompts_rejects_file_or_renders_printable_text(tmp_path_factory, data):
    (path := tmp_path_factory.getbasetemp() / "prompts.toml").write_bytes(data)
    try:
        prompts = load_prompts(path)
    except InputError as error:
        assert str(path) in str(error)
        return
    for phrase in prompts.render_prompt("ask.hour", day=Phrase("X", "X")):
        assert phrase.display_text.isprintable()
        assert phrase.display_text.strip()
