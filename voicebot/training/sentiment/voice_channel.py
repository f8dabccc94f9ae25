"""Two-stage training of the sentiment detector's voice channel.

A linear model projects IS10 features and encoder states to an emotion embedding that tracks
within-speaker changes. An MLP then classifies a turn's embedding relative to those of earlier
turns, and is trained on synthetic calls assembled from the clips.
"""

import warnings
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier

from voicebot.common.errors import InputError
from voicebot.common.progress import track_progress
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor, AcousticFeatures
from voicebot.estimators.emotion_embedding import (
    LEVEL_INDEX,
    MAX_BASELINE_TURNS,
    EmotionEmbeddings,
    Projection,
    compute_contrast_features,
)
from voicebot.estimators.sentiment import LABELS, Label
from voicebot.training.datasets.audio_augmentation import AcousticAugmentation
from voicebot.training.datasets.manifest import Recording
from voicebot.training.onnx_export import export_to_onnx

ROOM_COUNT = 3  # the original recording, and two augmentations
_FOLD_COUNT = 4
_CALL_COUNT = 5000
_NEUTRAL_SPEAKER_WEIGHT = 4
_NEUTRAL_CALL_FRACTION = 0.25
_DOMAIN_SHIFT_FRACTION = 0.7  # of calls shifted to simulate another corpus or microphone
_GAIN_NORMALIZED_FRACTION = 0.5  # of calls with uninformative levels, as after gain control


@dataclass(frozen=True)
class SpeakerSession:
    """One speaker's clips under one acoustic condition."""

    speaker: str
    recordings: Sequence[Recording]
    acoustic_features: Sequence[AcousticFeatures]

    @property
    def labels(self) -> NDArray[np.int_]:
        return np.array([LABELS.index(recording.label) for recording in self.recordings])

    @property
    def is_neutral(self) -> bool:
        return all(recording.label is Label.NEUTRAL for recording in self.recordings)


def build_speaker_sessions(recordings: Sequence[Recording], seed: int) -> list[SpeakerSession]:
    """Return ROOM_COUNT sessions per speaker, omitting clips that contain no speech."""
    recordings_by_speaker = defaultdict(list)
    for recording in recordings:
        recordings_by_speaker[recording.speaker].append(recording)
    groups = list(recordings_by_speaker.items())
    _validate_speaker_labels([{recording.label for recording in group} for _, group in groups])
    extractor, sessions = AcousticFeatureExtractor(), []
    for speaker, group in track_progress(groups, "Extracting features"):
        for room_index in range(ROOM_COUNT):
            rng = np.random.default_rng([seed, room_index, zlib.crc32(speaker.encode())])
            augmentation = AcousticAugmentation.sample_parameters(rng)
            speech_recordings, speech_features = [], []
            for recording in group:
                samples = recording.read_samples()
                if room_index:
                    samples = augmentation.augment_clip(samples, rng)
                if (features := extractor.extract_features(samples)).duration_s:
                    speech_recordings.append(recording)
                    speech_features.append(features)
            if speech_recordings:
                sessions.append(SpeakerSession(speaker, speech_recordings, speech_features))
    return sessions


def _validate_speaker_labels(labels_by_speaker: Sequence[set[Label]]) -> None:
    if (
        labels_by_speaker.count(set(Label)) < _FOLD_COUNT
        or {Label.NEUTRAL} not in labels_by_speaker
    ):
        raise InputError(
            f"The voice channel needs {_FOLD_COUNT} speakers with negative, neutral and positive "
            "clips, and one with only neutral clips. See docs/model-cards.md."
        )


def fit_voice_channel(sessions: Sequence[SpeakerSession], seed: int) -> dict[str, NDArray[Any]]:
    """Train the projection and the classifier, and return the arrays that `VoiceChannel` loads."""
    emotions = list(
        dict.fromkeys(
            [
                "neutral",
                *(recording.emotion for session in sessions for recording in session.recordings),
            ]
        )
    )
    # Use out-of-fold embeddings, so that the classifier trains on the noise level of unseen
    # speakers.
    embeddings: list[EmotionEmbeddings] = [np.zeros(0)] * len(sessions)
    speakers = [session.speaker for session in sessions]
    for train, test in GroupKFold(_FOLD_COUNT).split(sessions, groups=speakers):
        projection = _fit_projection([sessions[index] for index in train], emotions)
        for index in test:
            clip_features = sessions[index].acoustic_features
            embeddings[index] = np.array(
                [*map(projection.compute_emotion_embedding, clip_features)]
            )
    calls = list(_generate_synthetic_calls(sessions, embeddings, np.random.default_rng(seed)))
    contrasts = [
        compute_contrast_features(call[: turn_index + 1])
        for call, _ in calls
        for turn_index in range(len(call))
    ]
    classifier = MLPClassifier(
        (32,), alpha=0.01, batch_size=256, learning_rate_init=0.003, max_iter=15, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(
            np.array(contrasts, np.float32), np.concatenate([labels for _, labels in calls])
        )
    projection = _fit_projection(sessions, emotions)
    return {
        "voice.low": projection.low,
        "voice.high": projection.high,
        "voice.weights": projection.weights,
        "voice.origin": projection.origin,
        "voice.judge": export_to_onnx(classifier),
    }


def _fit_projection(sessions: Sequence[SpeakerSession], emotions: Sequence[str]) -> Projection:
    """Fit a linear emotion projection on features centered per session.

    Centering keeps the projection from learning speaker or room identity.
    """
    features = np.array(
        [clip.feature_vector for session in sessions for clip in session.acoustic_features]
    )
    classes = np.array(
        [
            emotions.index(recording.emotion)
            for session in sessions
            for recording in session.recordings
        ]
    )
    is_neutral = np.array(
        [session.is_neutral for session in sessions for _ in session.acoustic_features]
    )
    low, high = np.percentile(features, [1, 99], axis=0).astype(np.float32)
    features = features.clip(low, high)
    origin, scale = features.mean(axis=0), features.std(axis=0) + 1e-9
    boundaries = np.cumsum([len(session.acoustic_features) for session in sessions])[:-1]
    centered = (
        np.concatenate([rows - rows.mean(axis=0) for rows in np.split(features, boundaries)])
        / scale
    )
    # Align the session means: a neutral speaker's is neutral speech, but an actor's is not.
    centered[is_neutral] += centered[~is_neutral & (classes == 0)].mean(axis=0)
    model = LogisticRegression(C=0.0003).fit(
        centered, classes, np.where(is_neutral, _NEUTRAL_SPEAKER_WEIGHT, 1)
    )
    weights = np.zeros((len(emotions), len(origin)), np.float32)
    weights[model.classes_] = model.coef_ / scale
    return Projection(low, high, weights, origin)


def _generate_synthetic_calls(
    sessions: Sequence[SpeakerSession],
    embeddings: Sequence[EmotionEmbeddings],
    rng: np.random.Generator,
) -> Iterator[tuple[EmotionEmbeddings, NDArray[np.int_]]]:
    """Yield embeddings and labels of calls with random turn order, class mix and domain shift."""
    neutral_sessions = [
        (rows, session.labels)
        for session, rows in zip(sessions, embeddings, strict=True)
        if session.is_neutral
    ]
    acted_sessions = [
        (rows, session.labels)
        for session, rows in zip(sessions, embeddings, strict=True)
        if not session.is_neutral
    ]
    neutral_index = LABELS.index(Label.NEUTRAL)
    all_scores = np.concatenate(embeddings)[:, :LEVEL_INDEX]
    speaker_offsets = all_scores - all_scores.mean(axis=0)
    acted_mean = np.concatenate(
        [rows[labels == neutral_index, :LEVEL_INDEX] for rows, labels in acted_sessions]
    ).mean(axis=0)
    neutral_mean = np.concatenate([rows[:, :LEVEL_INDEX] for rows, _ in neutral_sessions]).mean(
        axis=0
    )
    # Actors repeat a few sentences, so add the lexical variation of the neutral speakers.
    lexical_offsets = np.concatenate([rows - rows.mean(axis=0) for rows, _ in neutral_sessions])[
        :, :LEVEL_INDEX
    ]
    for _ in range(_CALL_COUNT):
        is_neutral = rng.random() < _NEUTRAL_CALL_FRACTION
        pool = neutral_sessions if is_neutral else acted_sessions
        call, labels = pool[rng.integers(len(pool))]
        keep_probabilities = rng.choice(
            [np.zeros(3), rng.random(3), np.ones(3)], p=[0.25, 0.35, 0.4]
        )
        keep_probabilities[neutral_index] = 1
        indices = rng.permutation(
            np.flatnonzero(rng.random(len(labels)) < keep_probabilities[labels])
        )
        indices = indices[: MAX_BASELINE_TURNS + 1]
        call = call[indices]
        scores = call[:, :LEVEL_INDEX] - (neutral_mean if is_neutral else acted_mean)
        if not is_neutral:
            scores = (
                scores * rng.uniform(1, 2) + rng.choice(lexical_offsets, len(call)) * rng.random()
            )
        if rng.random() < _DOMAIN_SHIFT_FRACTION:
            scores += (neutral_mean - acted_mean) * rng.uniform(0, 2) + rng.choice(speaker_offsets)
        call[:, :LEVEL_INDEX] = acted_mean + scores
        if rng.random() < _GAIN_NORMALIZED_FRACTION:
            call[:, LEVEL_INDEX] = rng.normal(0, 0.3, len(call))
        yield call, labels[indices]
