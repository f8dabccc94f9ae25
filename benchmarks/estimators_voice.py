"""Evaluate the sentiment detector on audio alone, for held-out speakers and corpora.

python -m benchmarks.estimators_voice DATA CACHE
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from statistics import fmean, median

import numpy as np
import soxr
import typer
from scipy.signal import butter, sosfilt

from voicebot.asr.recognition import Status
from voicebot.audio.files import read_audio
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples
from voicebot.common.table_output import Cell, Table
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor, AcousticFeatures
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import History
from voicebot.estimators.sentiment import Label, SentimentDetector
from voicebot.evaluation.estimator_metrics import compute_sentiment_scores
from voicebot.training.datasets.emotion_corpora import (
    TEST_ESPEAK_VOICES,
    TEST_PIPER_VOICES,
    Clip,
    load_recorded_clips,
    synthesize_neutral_clips,
)
from voicebot.training.datasets.manifest import EMOTIONS, Recording, detect_sentiments

PERMUTATION_COUNT = 10
NO_TEXT_HISTORY = History().with_exchange(Exchange(Activity.STATEMENT, False, Status.SUCCESS, 1.0))
MEDIAN_PITCH_INDEX = 1439  # F0final_sma_quartile2 in the IS10 feature set
LOW_PITCH_THRESHOLD_HZ = 165


def simulate_telephone_channel(samples: Samples) -> Samples:
    """Return `samples` band-limited to 300-3400 Hz and coded as 8 kHz, 8-bit mu-law."""
    band = sosfilt(butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE_HZ, output="sos"), samples)
    narrow = soxr.resample(band, SAMPLE_RATE_HZ, 8000).clip(-1, 1)
    code = np.round(127 * np.log1p(255 * np.abs(narrow)) / np.log(256)) / 127
    decoded = np.sign(narrow) * np.expm1(code * np.log(256)) / 255
    return np.asarray(soxr.resample(decoded, 8000, SAMPLE_RATE_HZ), np.float32)


PERTURBATIONS: dict[str, Callable[[Samples], Samples]] = {
    "+12 dB": lambda samples: (samples * np.float32(3.98)).clip(-1, 1),
    "-12 dB": lambda samples: np.round(samples * np.float32(32768 / 3.98)) / np.float32(32768),
    "telephone": simulate_telephone_channel,
}


def classify_permutations(
    detector: SentimentDetector,
    recordings: Sequence[Recording],
    features: Sequence[AcousticFeatures],
) -> list[tuple[int, Label, bool]]:
    """Return (clip index, label, is the speaker's first clip) for several clip orders."""
    predictions = []
    for seed in range(PERMUTATION_COUNT):
        order = Random(seed).sample(range(len(features)), len(features))
        first_indices = set(
            {recordings[index].speaker: index for index in reversed(order)}.values()
        )
        sentiments = detect_sentiments(
            detector, [recordings[index] for index in order], [features[index] for index in order]
        )
        predictions += [
            (index, sentiment.label, index in first_indices)
            for index, sentiment in zip(order, sentiments, strict=True)
        ]
    return predictions


def assign_speaker_groups(clips: Sequence[Clip], features: Sequence[AcousticFeatures]) -> list[str]:
    """Return each clip's group: the speaker's sex if the corpus has it, or else a pitch class."""
    pitches = defaultdict(list)
    for clip, clip_features in zip(clips, features, strict=True):
        pitches[clip.speaker].append(clip_features.is10_features[MEDIAN_PITCH_INDEX])
    is_low = {
        speaker: median(values) < LOW_PITCH_THRESHOLD_HZ for speaker, values in pitches.items()
    }
    return [clip.sex or ("low voices" if is_low[clip.speaker] else "high voices") for clip in clips]


def evaluate_clip_set(
    name: str, clips: Sequence[Clip], detector: SentimentDetector
) -> list[dict[str, Cell]]:
    extractor = AcousticFeatureExtractor()
    recordings = [
        Recording(clip.file, EMOTIONS[clip.label], clip.speaker, NO_TEXT_HISTORY) for clip in clips
    ]
    waveforms = [read_audio(clip.file) for clip in clips]
    features = [extractor.extract_features(waveform) for waveform in waveforms]
    predictions = classify_permutations(detector, recordings, features)
    groups = assign_speaker_groups(clips, features)
    perturbed = {
        perturbation: classify_permutations(
            detector,
            recordings,
            [extractor.extract_features(perturb(waveform)) for waveform in waveforms],
        )
        for perturbation, perturb in PERTURBATIONS.items()
    }
    subsets = {"all": list(range(len(predictions)))}
    for group_name in sorted(set(groups)):
        subsets[group_name] = [
            index
            for index, (clip_index, *_) in enumerate(predictions)
            if groups[clip_index] == group_name
        ]
    subsets["first clip"] = [index for index, (*_, is_first) in enumerate(predictions) if is_first]
    rows: list[dict[str, Cell]] = []
    for subset, indices in subsets.items():
        labels = [recordings[predictions[index][0]].label for index in indices]
        scores = compute_sentiment_scores(labels, [predictions[index][1] for index in indices])
        rows.append(
            {
                "set": f"{name}, {subset}",
                "clips": len(indices) // PERMUTATION_COUNT,
                "mean_recall": scores["uar_negative"] if Label.NEGATIVE in labels else None,
                "neutral_flagged": scores["flagged_neutral"],
                **{
                    perturbation: fmean(
                        results[index][1] != predictions[index][1] for index in indices
                    )
                    for perturbation, results in perturbed.items()
                },
            }
        )
    return rows


def main(data: Path, cache: Path, model: Path | None = None) -> None:
    detector = SentimentDetector.load(model)
    clip_sets = load_recorded_clips(data) | {
        "synthetic": list(
            synthesize_neutral_clips(TEST_PIPER_VOICES, TEST_ESPEAK_VOICES, cache, 30)
        )
    }
    del clip_sets["voices"]
    rows = [
        row for name, clips in clip_sets.items() for row in evaluate_clip_set(name, clips, detector)
    ]
    title = "Audio alone. The last three columns are fractions of labels changed"
    Table("voice", title, rows).print_rows()


if __name__ == "__main__":
    typer.run(main)
