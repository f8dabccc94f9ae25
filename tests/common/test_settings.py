from pathlib import Path

import pytest

from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.common.text_files import decode_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_load_settings_overrides_only_keys_in_file(tmp_path, encoding):
    file = tmp_path / "custom.toml"
    file.write_bytes('[audio]\r\ninput_device = "Café"\r\noutput_device = 3\r\n'.encode(encoding))
    settings = load_settings(file)
    assert (settings.audio.input_device, settings.audio.output_device) == ("Café", "3")
    assert settings.turn_taking == load_settings().turn_taking


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[audio]\nbufer_ms = 20", 'Unknown setting "audio.bufer_ms".*"audio.buffer_ms"'),
        ("[adio]\necho = 'off'", 'Did you mean "audio.echo"'),
        ("[recognition]\nengine = 'Vosc'", 'recognition.engine cannot be.*Did you mean "vosk"'),
        ("[audio]\nbuffer_ms = 0", "audio.buffer_ms cannot be 0.*default is 10"),
        ("[audio]\nbuffer_ms = 'ten'", "audio.buffer_ms cannot be 'ten'"),
        ("audio = 3", 'Unknown setting "audio"'),
        ("seed = ", "not valid TOML"),
        ("[turn_taking]\nseed = 3", "Write seed above the first"),
        ("feed = 'gtfs.zip'", r"Write feed under \[timetable\]"),
        ("[audio]\ninput_device = true", "audio.input_device cannot be True"),
        ("data_dir = false", "It must be a path"),
        ("[timetable]\nmin_transfer_s = 10000000000", "min_transfer_s cannot be"),
        (r'data_dir = "C:\temp\new"', "single quotes"),
        (r'data_dir = "C:\Users"', "single quotes"),
    ],
)
def test_load_settings_names_invalid_key_or_value(tmp_path, text, message):
    (tmp_path / "custom.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_settings(tmp_path / "custom.toml")


def test_decode_text_prefers_valid_utf8():
    text = "name,lon\nCafé,−80\nB,−80\n"
    assert decode_text(text.encode(), "table") == text


def test_load_settings_resolves_path_from_working_then_file_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("both.zip", "project/both.zip", "project/places.csv", "project/rules"):
        write_atomically(tmp_path / name, "")
    (file := tmp_path / "project" / "custom.toml").write_text(
        "[timetable]\nfeed = 'both.zip'\nplaces = 'places.csv'\n[models]\npolicy = 'rules'"
    )
    settings = load_settings(file)
    assert settings.timetable.feed.resolve() == tmp_path / "both.zip"
    assert settings.timetable.places == tmp_path / "project" / "places.csv"
    assert settings.models.policy == "rules"


def test_load_settings_expands_tilde_to_home_directory():
    assert load_settings(None, {"data_dir": Path("~/bot")}).data_dir == Path.home() / "bot"


def test_load_settings_rejects_oversized_file(tmp_path):
    (tmp_path / "custom.toml").write_text("#" * 2_000_001)
    with pytest.raises(InputError, match="larger than 2 MB"):
        load_settings(tmp_path / "custom.toml")
