"""Speaker-disjoint training and test splits for the sentiment detector's voice channel.

The corpus directory contains emotion/, calls/ and words/, as docs/model-cards.md describes.
"""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import soundfile

from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.common.atomic import replace_atomically, write_atomically
from voicebot.common.errors import InputError
from voicebot.common.table_output import format_csv
from voicebot.common.tables import read_table
from voicebot.estimators.sentiment import Label
from voicebot.simulation.voices import HELD_OUT_VOICES, TUNING_VOICES
from voicebot.training.datasets.espeak import run_espeak
from voicebot.training.datasets.sentiment_sentences import read_sentences
from voicebot.tts.piper import PiperEngine

SPLIT_NAMES = ("voices", "crema", "emodb", "callers", "words")  # only "voices" is for training
EMOTIONS = ("angry", "disgust", "neutral", "happy")
# Used for model selection, so excluded from both training and testing.
EMODB_DEVELOPMENT_SPEAKERS = ("03", "08", "10", "13", "15")
TRAINING_PIPER_VOICES = TUNING_VOICES[:2]
TRAINING_ESPEAK_VOICES = ("en-us", "en-gb", "en-us+f3", "en-us+m3", "en-us+f5")
TEST_PIPER_VOICES = HELD_OUT_VOICES[:2]
TEST_ESPEAK_VOICES = ("en-us+m7", "en-gb+f2")


@dataclass(frozen=True)
class Clip:
    file: Path
    label: str
    speaker: str
    sex: str = ""


def load_recorded_clips(corpus_directory: Path) -> dict[str, list[Clip]]:
    """Return the recorded clips of each split in SPLIT_NAMES."""
    splits: dict[str, list[Clip]] = {name: [] for name in SPLIT_NAMES}
    directory = corpus_directory / "emotion"
    for row in read_table(directory / "manifest.csv", ("file", "speaker", "emotion", "sex")):
        clip = Clip(directory / row["file"], row["emotion"], row["speaker"], row["sex"])
        corpus, _, speaker_id = clip.speaker.partition("_")
        if corpus not in ("crema", "emodb") or not speaker_id.isdecimal():
            raise row.make_error(
                f'speaker is "{clip.speaker}". Write crema_NUMBER or emodb_NUMBER.'
            )
        if clip.label in EMOTIONS and speaker_id not in EMODB_DEVELOPMENT_SPEAKERS:
            splits["voices" if corpus == "crema" and int(speaker_id) % 5 else corpus].append(clip)

    directory = corpus_directory / "calls"
    call_rows = read_table(directory / "manifest.csv", ("file", "speaker", "role"))
    callers = {row["speaker"] for row in call_rows if row["role"] == "caller"}
    for row in call_rows:
        if row["role"] == "caller" or row["speaker"] not in callers:
            clip = Clip(directory / row["file"], "neutral", row["speaker"])
            splits["callers" if row["role"] == "caller" else "voices"].append(clip)

    directory = corpus_directory / "words"
    for row in read_table(directory / "manifest.csv", ("file", "speaker")):
        if zlib.crc32(row["speaker"].encode()) % 2 == 0:  # the rest were used for model selection
            splits["words"].append(Clip(directory / row["file"], "neutral", row["speaker"]))
    return splits


def synthesize_neutral_clips(
    piper_voices: Sequence[str],
    espeak_voices: Sequence[str],
    output_directory: Path,
    sentence_count: int,
) -> Iterator[Clip]:
    """Yield `sentence_count` neutral clips per Piper voice, and 40% as many per eSpeak voice.

    Files that already exist in `output_directory` are reused.
    """
    rng = Random(0)
    sentences = [text for text, label in read_sentences() if label is Label.NEUTRAL]
    if sentence_count > len(sentences):
        raise InputError(
            f"--sentences is {sentence_count}, but there are {len(sentences)} neutral sentences. "
            "Pass at most that many."
        )
    for voice in (*piper_voices, *espeak_voices):
        piper = PiperEngine(voice) if voice in piper_voices else None
        clip_count = sentence_count if piper else sentence_count * 2 // 5
        for index, text in enumerate(rng.sample(sentences, clip_count)):
            path = output_directory / f"{voice}-{index}.wav"
            if not path.exists():
                with replace_atomically(path) as temporary_path:
                    if piper:
                        soundfile.write(temporary_path, piper.synthesize(text), SAMPLE_RATE_HZ)
                    else:
                        run_espeak("-v", voice, "-w", str(temporary_path), text)
            yield Clip(path, "neutral", voice)


def build_splits(
    corpus_directory: Path, speech_directory: Path, sentence_count: int
) -> dict[str, list[Clip]]:
    """Return the recorded splits, with synthesized neutral speech added to the training split."""
    splits = load_recorded_clips(corpus_directory)
    splits["voices"] += synthesize_neutral_clips(
        TRAINING_PIPER_VOICES, TRAINING_ESPEAK_VOICES, speech_directory, sentence_count
    )
    for name in ("crema", "emodb"):
        Random(0).shuffle(splits[name])
    return splits


def write_manifest(clips: Sequence[Clip], path: Path) -> None:
    """Write `clips` as a sentiment manifest with absolute file paths."""
    rows = [(clip.file.resolve(), clip.label, clip.speaker, clip.sex) for clip in clips]
    write_atomically(path, format_csv(("file", "label", "speaker", "sex"), rows))
