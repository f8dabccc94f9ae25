"""Manifests of recordings labeled for sentiment, with one row per turn."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from voicebot.audio.files import open_audio, read_audio
from voicebot.audio.samples import Samples
from voicebot.common.errors import InputError
from voicebot.common.progress import track_progress
from voicebot.common.tables import read_table
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor, AcousticFeatures
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.history import History
from voicebot.estimators.sentiment import Label, Sentiment, SentimentDetector
from voicebot.training.datasets.exchange_table import (
    EXCHANGE_COLUMNS,
    FLAG_COLUMNS,
    parse_choice,
    parse_exchange,
)

# Accepted labels: sentiment names, the paper's numeric codes, and the emotions of acted corpora.
EMOTIONS = {
    **{label.value: label.value for label in Label},
    "-1": "negative",
    "0": "neutral",
    "1": "positive",
    "calm": "neutral",
    **dict.fromkeys(("angry", "anger"), "angry"),
    **dict.fromkeys(("disgusted", "disgust"), "disgusted"),
    **dict.fromkeys(("happy", "happiness"), "happy"),
}
_MAX_DURATION_S = 120
_LABEL_BY_EMOTION = {"angry": Label.NEGATIVE, "disgusted": Label.NEGATIVE, "happy": Label.POSITIVE}


@dataclass(frozen=True)
class Recording:
    file: Path
    emotion: str  # a sentiment label, or a finer-grained emotion
    speaker: str  # the grouping key for splits; defaults to the call, then to the row
    history: History  # up to and including this turn

    @property
    def label(self) -> Label:
        return _LABEL_BY_EMOTION.get(self.emotion) or Label(self.emotion)

    def read_samples(self) -> Samples:
        with open_audio(self.file) as audio:
            if audio.frames > _MAX_DURATION_S * audio.samplerate:
                raise InputError(
                    f"{self.file} is longer than {_MAX_DURATION_S} s. Use one file per turn."
                )
        return read_audio(self.file)


def read_manifest(path: Path) -> list[Recording]:
    """Return the recordings in file order. Audio paths are relative to the manifest."""
    optional_columns = ("text", "speaker", "call", *EXCHANGE_COLUMNS, *FLAG_COLUMNS)
    histories: dict[tuple[str, str], History] = {}
    speaker_spellings: dict[str, str] = {}  # "Anna" and "anna" must stay in one split
    recordings = []
    rows = read_table(path, ("file", "label"), optional_columns)
    if {row["label"] for row in rows} == {"0", "1"}:
        raise InputError(
            f"{path} has only the labels 0 and 1, so 1 could mean negative or positive. "
            "Write the labels as words."
        )
    for row in rows:
        audio_path = path.parent / row["file"].replace("\\", "/")
        if not os.path.isfile(audio_path):  # noqa: PTH113 (Path's raises if the name is too long)
            raise row.make_error(
                f"there is no file {audio_path}. Paths are relative to the manifest."
            )
        speaker = row["speaker"] or row["call"] or f"line {row.line_number}"
        speaker = speaker_spellings.setdefault(speaker.casefold(), speaker)
        call_key = speaker, row["call"]
        histories[call_key] = histories.get(call_key, History()).with_exchange(
            parse_exchange(row, row["text"])
        )
        recordings.append(
            Recording(
                audio_path, parse_choice(row, "label", EMOTIONS), speaker, histories[call_key]
            )
        )
    if not recordings:
        raise InputError(f"{path} lists no recordings. Add a row for each, with file and label.")
    return recordings


def extract_acoustic_features(recordings: Sequence[Recording]) -> list[AcousticFeatures]:
    extractor = AcousticFeatureExtractor()
    return [
        extractor.extract_features(recording.read_samples())
        for recording in track_progress(recordings, "Extracting features")
    ]


def detect_sentiments(
    detector: SentimentDetector,
    recordings: Sequence[Recording],
    acoustic_features: Sequence[AcousticFeatures],
) -> list[Sentiment]:
    """Return each recording's sentiment, with a baseline from its speaker's earlier rows."""
    baselines: dict[str, SpeakerBaseline] = defaultdict(SpeakerBaseline)
    sentiments = []
    for recording, features in zip(recordings, acoustic_features, strict=True):
        speaker = recording.speaker
        sentiment, baselines[speaker] = detector.estimate_sentiment(
            recording.history, features, baselines[speaker]
        )
        sentiments.append(sentiment)
    return sentiments
