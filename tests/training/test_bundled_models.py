"""Tests of `voicebot train rescorer` and `voicebot train data`, with a fake Piper engine."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from safetensors.numpy import load_file
from typer.testing import CliRunner

from voicebot.asr.recognition import Hypothesis, Recognition, Status
from voicebot.asr.rescoring import WEIGHTS_PATH
from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.simulation import asr_errors, voices
from voicebot.simulation.asr_errors import AsrOutcome, read_asr_measurements
from voicebot.simulation.utterances import UserUtterance
from voicebot.training.datasets import asr_error_collection, emotion_corpora, spoken_call_collection
from voicebot.training.datasets.espeak import run_espeak
from voicebot.training.datasets.manifest import read_manifest
from voicebot.training.datasets.replayed_calls import read_replayed_calls
from voicebot.training.rescorer import examples
from voicebot.training.rescorer.cases import build_nlu_parsers


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch, clips):
    """Change to a directory with minimal inputs, and make Piper say "yes" for any text."""
    engine = SimpleNamespace(synthesize=lambda text: clips["yes"])
    for module in (voices, emotion_corpora):
        monkeypatch.setattr(module, "PiperEngine", lambda name: engine)
    monkeypatch.chdir(tmp_path)
    soundfile.write("noise.wav", np.random.default_rng(0).normal(0, 0.1, 20_000), SAMPLE_RATE_HZ)
    soundfile.write("silence.wav", np.zeros(20_000), SAMPLE_RATE_HZ)
    soundfile.write("yes.wav", clips["yes"], SAMPLE_RATE_HZ)
    tables = {
        "city/stops.txt": "stop_id,stop_name,stop_lat,stop_lon\n"
        "1,ELM ST AT OAK AVE,40.4,-80\n2,MILL RD AT ASH ST,40.5,-80",
        "city/routes.txt": "route_short_name\n61A",
        "emotion/manifest.csv": "file,speaker,emotion,sex\n../yes.wav,crema_1001,angry,f\n"
        "../yes.wav,crema_1005,happy,m\n../yes.wav,emodb_09,neutral,f\n../yes.wav,emodb_03,angry,m",
        "calls/manifest.csv": "file,speaker,role,text\n../yes.wav,a,caller,yes\n"
        "../yes.wav,a,agent,yes\n../yes.wav,b,agent,yes",
        "words/manifest.csv": "file,speaker\n../yes.wav,c\n../yes.wav,d",
    }
    for name, text in tables.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def run_train(command):
    arguments = ["train", *command.split(), "--json", "--data-dir", "data"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.slow
def test_train_rescorer_writes_weights_with_bundled_shapes(monkeypatch):
    monkeypatch.setattr(examples, "_CITY_STOP_COUNT", 2)
    [summary] = run_train("rescorer city calls --limit 1")
    weights = load_file("data/models/hearing.safetensors")
    assert summary["spans"] > 0
    assert all(np.isfinite(array).all() for array in weights.values())
    expected_shapes = {name: array.shape for name, array in load_file(WEIGHTS_PATH).items()}
    assert {name: array.shape for name, array in weights.items()} == expected_shapes


def test_emotion_manifests_splits_by_speaker():
    run_train("data emotion-manifests . --sentences 3")
    speakers = {
        path.stem: {recording.speaker for recording in read_manifest(path)}
        for path in Path("data/datasets/emotion").glob("*.csv")
    }
    synthetic = emotion_corpora.TRAINING_PIPER_VOICES + emotion_corpora.TRAINING_ESPEAK_VOICES
    assert speakers == {
        "voices": {"crema_1001", "b", *synthetic},
        "crema": {"crema_1005"},
        "emodb": {"emodb_09"},
        "callers": {"a"},
        "words": {"d"},
    }


def test_emotion_manifests_rejects_unknown_corpus():
    with Path("emotion/manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "speaker", "emotion", "sex"), ("a", "ann", "", "")])
    with pytest.raises(InputError, match='line 2: speaker is "ann"'):
        run_train("data emotion-manifests .")


def test_spoken_calls_writes_calls_for_each_snr(monkeypatch):
    exchanges, configs = read_replayed_calls()[0], []

    def run_fake_calls(config, scenarios, voice_names, job_count):
        configs.append(config)
        return [SimpleNamespace(annotated_exchanges=exchanges)] * len(scenarios)

    monkeypatch.setattr(spoken_call_collection, "run_spoken_calls", run_fake_calls)
    [summary] = run_train("data spoken-calls noise.wav --calls 2")
    assert read_replayed_calls(Path("data/datasets/replayed.csv")) == [exchanges] * 12
    assert (summary["calls"], summary["exchanges"]) == (12, 12 * len(exchanges))
    assert tuple(config.snr_db for config in configs) == spoken_call_collection.SNRS_DB
    assert {config.settings.models.policy for config in configs} == {"rules"}


@pytest.mark.slow
def test_asr_errors_overwrites_output_with_force(monkeypatch):
    utterances = [(UserUtterance("yes"), "confirm")]
    monkeypatch.setattr(asr_error_collection, "generate_user_utterances", lambda bot: utterances)
    Path("errors.csv").write_text("previous")
    with pytest.raises(InputError, match="--utterances is 2"):
        run_train("data asr-errors noise.wav --utterances 2")
    run_train("data asr-errors noise.wav --utterances 1 --out errors.csv --force")
    measurements = read_asr_measurements(Path("errors.csv"))
    assert len(measurements) == len(asr_error_collection.SNRS_DB)
    assert measurements[0].outcome is AsrOutcome.RIGHT


def test_build_measurement_scores_reference_and_competitor():
    alternatives = (Hypothesis("yes", 0.3), Hypothesis("help", 0.1))
    recognition = Recognition("no", 0.5, Status.SUCCESS, alternatives)
    parser = build_nlu_parsers(Path("city"))["city"]
    actual = asr_error_collection.build_measurement(
        UserUtterance("yes"), "confirm", recognition, parser
    )
    assert actual == asr_errors.AsrMeasurement(False, AsrOutcome.WRONG, 0.5, 0.3, 0.1)


def test_write_asr_measurements_reproduces_bundled_file():
    asr_errors.write_asr_measurements(read_asr_measurements(), Path("copy.csv"))
    assert Path("copy.csv").read_text() == (ASSETS_DIRECTORY / "callers/hearings.csv").read_text()


@pytest.mark.parametrize(
    ("command", "output_name"),
    [
        ("rescorer city calls", "models/hearing.safetensors"),
        ("data emotion-manifests .", "datasets/emotion/words.csv"),
        ("data spoken-calls noise.wav", "datasets/replayed.csv"),
        ("data asr-errors noise.wav", "datasets/hearings.csv"),
    ],
)
def test_train_refuses_overwrite_without_force(command, output_name):
    path = Path("data", output_name)
    path.parent.mkdir(parents=True)
    path.write_text("previous")
    with pytest.raises(InputError, match="--force"):
        run_train(command)
    assert path.read_text() == "previous"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rescorer missing calls", "stops.txt"),
        ("rescorer city missing", "manifest.csv"),
        ("rescorer city calls", "has 2 stops"),
        ("data emotion-manifests missing", "manifest.csv"),
        ("data emotion-manifests . --sentences 99999", "--sentences is 99999"),
        ("data spoken-calls noise.wav silence.wav", "silence.wav is silent"),
        ("data asr-errors missing.wav", "missing.wav"),
        ("data asr-errors noise.wav --out city", "city"),
    ],
)
def test_train_rejects_invalid_input(command, message):
    with pytest.raises(InputError, match=message):
        run_train(command)


def test_run_espeak_reports_missing_program(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="Install the espeak-ng package"):
        run_espeak("--version")
