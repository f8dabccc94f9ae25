import contextlib
import os
import struct
import sys

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from voicebot.audio.files import MAX_HOURS, find_calls, read_audio
from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.common.errors import InputError


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("stereo.wav", 44_100, [1, 1], "PCM_24"),
        ("right only.WAV", 48_000, [0, 1], "FLOAT"),
        ("opposite.wav", 16_000, [1, -1], "PCM_16"),
        ("téléphone.wav", 8_000, [1], "ULAW"),
        ("surround.wav", 192_000, [0, 0, 1, 0, 0, 0], "PCM_32"),
        ("a.flac", 22_050, [1], None),
        ("a.ogg", 44_100, [1, 1], None),
        ("a.mp3", 44_100, [1, 1], None),
    ],
)
def test_read_audio_decodes_each_format_to_same_samples(
    tmp_path, clips, name, rate, channels, subtype
):
    expected = clips["oakland"]
    soundfile.write(
        tmp_path / name,
        np.outer(soxr.resample(expected, SAMPLE_RATE_HZ, rate), channels),
        rate,
        subtype,
    )
    actual = read_audio(tmp_path / name)
    assert len(actual) == pytest.approx(len(expected), abs=2)
    assert np.corrcoef(actual[:10_000], expected[:10_000])[0, 1] > 0.95


def patch_wav_header(path, **fields):
    """Overwrite `fields` in the canonical WAV header of `path`, and return `path`."""
    data = bytearray(path.read_bytes())
    field_layouts = {
        "riff": ("<I", 4),
        "channels": ("<H", 22),
        "rate": ("<I", 24),
        "data": ("<I", 40),
    }
    for name, value in fields.items():
        struct.pack_into(field_layouts[name][0], data, field_layouts[name][1], value)
    path.write_bytes(data)
    return path


@pytest.fixture
def wav_path(tmp_path, clips):
    soundfile.write(tmp_path / "1.wav", clips["oakland"], SAMPLE_RATE_HZ)
    return tmp_path / "1.wav"


@pytest.mark.parametrize(
    ("riff", "data"), [(0, 0), (8, 0), (36, 0), (4036, 4000), (2**32 - 1, 2**32 - 1), (2**31, 0)]
)
def test_read_audio_recovers_unfinalized_wav(wav_path, clips, riff, data):
    assert np.array_equal(
        read_audio(patch_wav_header(wav_path, riff=riff, data=data)), clips["oakland"]
    )


@pytest.mark.parametrize(
    "tail", [b"LIST\4\0\0\0INFO", b"\0id3 \2\0\0\0ab", b"ID3\4" + b"\xff" * 99, b"TAG" + b"x" * 125]
)
def test_read_audio_ignores_trailing_tags(wav_path, clips, tail):
    wav_path.write_bytes(wav_path.read_bytes() + tail)
    assert np.array_equal(read_audio(wav_path), clips["oakland"])


def test_read_audio_accepts_piped_flac_and_rejects_truncated_flac(tmp_path, clips):
    soundfile.write(path := tmp_path / "a.flac", clips["oakland"], SAMPLE_RATE_HZ)
    data = path.read_bytes()
    path.write_bytes(data[:22] + bytes(20) + data[42:])  # zero the length and checksum
    assert np.array_equal(read_audio(path), clips["oakland"])
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match="truncated"):
        read_audio(path)


def test_read_audio_never_truncates_headerless_mp3_silently(tmp_path, clips):
    def write_headerless_mp3(samples):
        soundfile.write(path := tmp_path / "a.mp3", samples, SAMPLE_RATE_HZ)
        data = path.read_bytes()
        path.write_bytes(data[data.index(b"\xff\xf3", 200) :])
        return path

    speech, noise = clips["question-1"], np.random.default_rng(0).normal(0, 0.3, 2000)
    assert len(read_audio(write_headerless_mp3(np.r_[np.zeros(2000), speech]))) > len(speech)
    with pytest.raises(InputError, match="not finalized"):
        read_audio(write_headerless_mp3(np.r_[noise, speech, speech]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rate": 1}, "a sample rate of 1 Hz"),
        ({"rate": 2**31 - 1}, "a sample rate of 2,147,483,647 Hz"),
        ({"rate": 2**31}, "as audio"),
        ({"rate": 0}, "as audio"),
        ({"channels": 1000}, "1,000 channel"),
        ({"channels": 60_000}, "as audio"),
    ],
)
def test_find_calls_rejects_invalid_header(wav_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        find_calls([patch_wav_header(wav_path, **fields)])


def test_find_calls_rejects_file_over_max_hours(wav_path):
    os.truncate(patch_wav_header(wav_path, rate=1000), 2 * 1000 * 3601 * MAX_HOURS)
    with pytest.raises(InputError, match="over 6 hours"):
        find_calls([wav_path])


@given(st.integers(0, 300), st.dictionaries(st.integers(0, 79), st.integers(0, 255), max_size=4))
def test_read_audio_decodes_or_rejects_corrupt_wav(
    tmp_path_factory, truncated_bytes, patched_bytes
):
    path = tmp_path_factory.getbasetemp() / "damaged.wav"
    soundfile.write(path, np.sin(np.arange(60)).reshape(-1, 2), 8000, "FLOAT")
    data = bytearray(path.read_bytes())
    for offset, value in patched_bytes.items():
        data[offset] = value
    path.write_bytes(data[: len(data) - truncated_bytes])
    with contextlib.suppress(InputError):
        assert np.abs(read_audio(path)).max(initial=0) < 10


@pytest.mark.skipif(
    sys.platform != "linux", reason="file names are always Unicode on other systems"
)
def test_read_audio_accepts_latin_1_filename(wav_path, clips):
    path = wav_path.rename(wav_path.with_name(os.fsdecode(b"caf\xe9.wav")))
    assert np.array_equal(read_audio(path), clips["oakland"])


@pytest.mark.parametrize("name", ["2.m4a", "2.WMA", "2.raw", "2.mp3", "2", "2.wav.part"])
def test_find_calls_rejects_unreadable_turn(wav_path, name):
    wav_path.with_name(name).write_bytes(b"\0\0\0\x20ftypM4A " + bytes(99))
    with pytest.raises(InputError, match=rf"{name} as audio: Format not recognised.\nConvert"):
        find_calls([wav_path.parent])


def test_find_calls_ignores_source_and_sidecar_files(wav_path, clips):
    for name in ("1.m4a", "1.wav.asd", "README", "Thumbs.db"):
        wav_path.with_name(name).write_bytes(bytes(99))
    soundfile.write(second_turn := wav_path.with_name("2.au"), clips["yes"], 8000, "ULAW")
    assert find_calls([wav_path.parent]) == [[wav_path, second_turn]]


@pytest.mark.parametrize("name", ["1.mp3", "1.OGG", "01.mp3", "1.wav.mp3"])
def test_find_calls_deduplicates_formats_of_one_turn(wav_path, clips, name):
    soundfile.write(wav_path.with_name(name), clips["oakland"], SAMPLE_RATE_HZ)
    soundfile.write(second_turn := wav_path.with_name("2.mp3"), clips["yes"], SAMPLE_RATE_HZ)
    assert find_calls([wav_path.parent]) == [[wav_path, second_turn]]


def test_find_calls_rejects_different_audio_under_one_turn_name(wav_path, clips):
    soundfile.write(wav_path.with_name("1.mp3"), clips["question-1"], SAMPLE_RATE_HZ)
    with pytest.raises(InputError, match=r"1\.wav .* and 1\.mp3 .* name the same turn"):
        find_calls([wav_path.parent])


def test_find_calls_groups_by_directory_in_natural_order(tmp_path, clips):
    for name in ("Turn 10.wav", "turn 2.FLAC", "turn 1.wav"):
        soundfile.write(tmp_path / name, clips["yes"], SAMPLE_RATE_HZ)
    (tmp_path / "._turn 1.wav").write_bytes(b"resource fork")
    (tmp_path / "notes.txt").write_text("not audio")
    first_turn = tmp_path / "turn 1.wav"
    assert [
        [file.name for file in call] for call in find_calls([first_turn, first_turn, tmp_path])
    ] == [
        ["turn 1.wav", "turn 1.wav"],
        ["turn 1.wav", "turn 2.FLAC", "Turn 10.wav"],
    ]


@pytest.mark.parametrize(
    ("name", "cause"), [("text.wav", "as audio"), ("gone.wav", "no audio file")]
)
def test_find_calls_rejects_missing_or_non_audio_file(tmp_path, name, cause):
    (tmp_path / "text.wav").write_text("hello")
    with pytest.raises(InputError, match=cause):
        find_calls([tmp_path / name])
