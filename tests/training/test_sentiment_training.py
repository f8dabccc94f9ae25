import csv
import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.cli import experiment
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.sentiment import Label, SentimentDetector
from voicebot.evaluation.estimator_metrics import compute_sentiment_scores
from voicebot.training.datasets import rated_simulation
from voicebot.training.datasets.manifest import (
    detect_sentiments,
    extract_acoustic_features,
    read_manifest,
)
from voicebot.training.sentiment import paper_detector, recipe, voice_channel

# The harmonic tone for each emotion: its relative pitch and its spectral decay exponent.
TONE_PARAMETERS = {"angry": (1.6, 0.3), "neutral": (1.0, 2.0), "happy": (2.2, 1.5)}


def run_command(tmp_path, *arguments, app=app):
    arguments = [*map(str, arguments), "--json", "--data-dir", str(tmp_path)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Return a synthetic corpus whose audio and barge-ins predict the label, but not its text.

    The last speaker has only neutral clips.
    """
    directory, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    times_s, harmonics = np.arange(SAMPLE_RATE_HZ // 4) / SAMPLE_RATE_HZ, np.arange(1, 15)
    lines = ["file,label,speaker,text,barge_in"]
    for speaker in range(6):
        for turn, emotion in enumerate(["neutral", "angry", "happy"] * 2):
            emotion = emotion if speaker < 5 else "neutral"
            pitch = TONE_PARAMETERS[emotion][0] * rng.normal(120, 2)
            partials = np.sin(2 * np.pi * pitch * np.outer(harmonics, times_s))
            tone = harmonics ** -TONE_PARAMETERS[emotion][1] @ partials
            soundfile.write(directory / f"{speaker}-{turn}.wav", tone / 20, SAMPLE_RATE_HZ)
            lines.append(f"{speaker}-{turn}.wav,{emotion},s{speaker},the bus,{emotion == 'angry'}")
    (directory / "manifest.csv").write_text("\n".join(lines))
    return directory / "manifest.csv"


@pytest.mark.slow
def test_paper_detector_trains_and_estimates_without_audio(tmp_path, manifest):
    [held_out] = run_command(tmp_path, "train", "sentiment", manifest, "--out", tmp_path / "model")
    [scores] = run_command(
        tmp_path, "evaluate", "sentiment", manifest, "--model", tmp_path / "model"
    )
    assert held_out["weighted_f1"] == 1
    assert scores == {"uar_negative": 1, "weighted_f1": 1, "flagged_neutral": 0, "turns": 36}
    barge_in_history = read_manifest(manifest)[1].history
    sentiment, _ = SentimentDetector.load(tmp_path / "model").estimate_sentiment(
        barge_in_history, None, SpeakerBaseline()
    )
    assert sentiment.channels["voice"] == 0 < sentiment.channels["dialog"]


@pytest.mark.slow
def test_paper_detector_trains_with_two_labels_and_no_text(tmp_path, manifest):
    lines = [
        line.split(",")[:3] for line in manifest.read_text().split("\n") if "happy" not in line
    ]
    path = manifest.with_name("plain.csv")
    path.write_text("\n".join(map(",".join, lines)))
    run_command(tmp_path, "train", "sentiment", path, "--out", tmp_path / "model")
    recordings = read_manifest(path)[:2]
    neutral, angry = detect_sentiments(
        SentimentDetector.load(tmp_path / "model"),
        recordings,
        extract_acoustic_features(recordings),
    )
    assert (neutral.neutral, angry.negative) == pytest.approx((1, 1), abs=0.2)
    assert neutral.negative + neutral.neutral == pytest.approx(1) and neutral.positive == 0


def test_evaluate_sentiment_rejects_overlong_recording(tmp_path):
    soundfile.write(tmp_path / "call.flac", np.zeros(121 * 8000), 8000)
    (tmp_path / "manifest.csv").write_text("file,label\ncall.flac,neutral")
    with pytest.raises(InputError, match="one file per turn"):
        run_command(tmp_path, "evaluate", "sentiment", tmp_path / "manifest.csv")


@pytest.mark.slow
def test_train_sentiment_learns_voice_channel(tmp_path, manifest, monkeypatch):
    monkeypatch.setattr(recipe, "TRIP_COUNT", 100)
    monkeypatch.setattr(rated_simulation, "TRIP_COUNT", 100)
    monkeypatch.setattr(voice_channel, "_CALL_COUNT", 1500)
    [simulated] = run_command(tmp_path, "train", "sentiment", "--voices", manifest)
    model = tmp_path / "models" / "sentiment.safetensors"
    [scores] = run_command(tmp_path, "evaluate", "sentiment", manifest, "--model", model)
    assert simulated["uar_negative"] > 0.6
    assert scores["uar_negative"] > 0.75 and scores["flagged_neutral"] < 0.1


@pytest.mark.slow
def test_sentiment_features_experiment_ranks_predictive_features(tmp_path, manifest, monkeypatch):
    monkeypatch.setattr(paper_detector, "_LEAF_SIZES", (1,))
    arguments = "--seeds", 2, "--jobs", 1, "--out", tmp_path
    rows = run_command(tmp_path, "sentiment-features", manifest, *arguments, app=experiment.app)
    f1 = {row["features"]: row["mean_f1"] for row in rows}
    assert len(f1) == 7 and f1["acoustic"] == 1 and f1["textual"] < 0.7
    with (tmp_path / "dialogic_ranks.csv").open() as file:
        ranks = {row["feature"]: row["rank"] for row in csv.DictReader(file)}
    assert (ranks["interruption"], ranks["start over"]) == ("1", "")


def test_split_by_speaker_returns_disjoint_splits(manifest):
    turns = paper_detector.TurnDataset(read_manifest(manifest), np.zeros((36, 1)))
    speakers = [
        {recording.speaker for recording in part.recordings} for part in turns.split_by_speaker(3)
    ]
    assert list(map(len, speakers)) == [4, 1, 1] and len(set.union(*speakers)) == 6


def test_read_manifest_groups_interleaved_rows_by_speaker(manifest):
    path = manifest.with_name("mixed.csv")
    path.write_text("Label;File;Speaker\n-1;0-0.wav;a\nHappy;0-1.wav;b\ncalm;0-2.wav;a\n0;0-3.wav;")
    actual = [
        (recording.label, recording.history.exchange_count) for recording in read_manifest(path)
    ]
    assert actual == [("negative", 1), ("positive", 1), ("neutral", 2), ("neutral", 1)]


def test_read_manifest_ignores_speaker_case(manifest):
    path = manifest.with_name("case.csv")
    path.write_text("file,label,speaker\n0-0.wav,calm,Anna\n0-1.wav,calm,anna")
    assert [recording.speaker for recording in read_manifest(path)] == ["Anna", "Anna"]


@pytest.mark.parametrize(
    ("rows", "option", "message"),
    [
        ("", [], "lists no recordings"),
        ("gone.wav,neutral", [], "line 2: there is no file"),
        ("0-0.wav,cross", [], 'label is "cross". Write one of .*negative'),
        ("0-0.wav,0\n0-1.wav,1", [], "Write the labels as words"),
        ("0-0.wav,neutral\n0-1.wav,angry", [], "fewer than three speakers"),
        ("0-0.wav,neutral\n" * 3, [], "Every recording is neutral"),
        ("0-0.wav,neutral", ["--voices"], "needs 4 speakers"),
    ],
)
def test_train_sentiment_rejects_invalid_manifest(tmp_path, manifest, rows, option, message):
    path = manifest.with_name("bad.csv")
    path.write_text(f"file,label\n{rows}")
    with pytest.raises(InputError, match=message):
        run_command(tmp_path, "train", "sentiment", *option, path)


def test_compute_sentiment_scores_returns_metrics_or_none_if_undefined():
    negative, neutral, positive = Label
    labels = [negative, negative, neutral, neutral, neutral, positive]
    scores = compute_sentiment_scores(
        labels, [negative, neutral, negative, neutral, neutral, neutral]
    )
    assert scores["uar_negative"] == (1 / 2 + 3 / 4) / 2
    assert scores["flagged_neutral"] == pytest.approx(1 / 3)
    assert compute_sentiment_scores([negative], [negative])["flagged_neutral"] is None
