"""Tests of `voicebot train turns`, on generated corpora and random embeddings."""

import csv
import gzip
import json
from itertools import product
from random import Random
from string import ascii_lowercase

import numpy as np
import pytest
from typer.testing import CliRunner

from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.domains.bus.turn_classifier import TurnClassifier, TurnKind
from voicebot.training.turn_classifier import corpora, embeddings, features, recipe, templates
from voicebot.training.turn_classifier.examples import Example
from voicebot.training.turn_classifier.scoring import compute_calibration_error

TEST_TURN_ID = next(
    turn_id
    for turn_id in (f"./20081001/{call:03}/000.raw" for call in range(100))
    if corpora.is_test_turn(turn_id)
)


def read_label_ids():
    with corpora.LETSGO_LABELS_PATH.open() as file:
        return [row["id"] for row in csv.DictReader(file)]


def build_sgd_turn(speaker, text, *acts):
    actions = [{"act": act} for act in acts]
    return {"speaker": speaker, "utterance": text, "frames": [{"actions": actions}]}


@pytest.fixture
def random_embeddings():
    subwords = ["bus", "bike", *map("".join, product(("", "##"), ascii_lowercase))]
    vectors = np.random.default_rng(0).normal(size=(len(subwords), 8)).astype(np.float32)
    return embeddings.SubwordEmbeddings(subwords, vectors)


@pytest.fixture
def corpus_directory(tmp_path):
    rows = "".join(f"{turn_id},yes\n" for turn_id in read_label_ids()[:3])
    (tmp_path / "letsgo.csv.gz").write_bytes(gzip.compress(f"id,crowd_transcript\n{rows}".encode()))
    turns = [
        build_sgd_turn("USER", "No, at five.", "NEGATE", "INFORM"),
        build_sgd_turn("SYSTEM", "It leaves at five.", "INFORM"),
        build_sgd_turn("USER", "From which station?", "REQUEST"),
    ]
    dialog = json.dumps({"dialogue_id": "1", "turns": turns})
    for name in ("train.jsonl.gz", "dev.jsonl.gz"):
        (tmp_path / name).write_bytes(gzip.compress(dialog.encode()))
    return tmp_path


@pytest.fixture
def few_templates(monkeypatch):
    read_templates = templates.read_templates
    monkeypatch.setattr(templates, "read_templates", lambda kind: read_templates(kind)[:6])


@pytest.mark.slow
@pytest.mark.usefixtures("few_templates")
def test_train_turns_writes_deterministic_model(corpus_directory, random_embeddings, monkeypatch):
    monkeypatch.setattr(embeddings, "fetch_embeddings", lambda: random_embeddings)
    monkeypatch.chdir(corpus_directory)
    for name in ("first", "second"):
        arguments = ["train", "turns", "letsgo.csv.gz", ".", "--out", name, "--data-dir", "data"]
        result = CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False)
        *scores, summary = map(json.loads, result.stdout.splitlines())
        assert summary["path"] == name
        assert "question templates" in [row["source"] for row in scores]
    assert (corpus_directory / "first").read_bytes() == (corpus_directory / "second").read_bytes()
    probabilities = TurnClassifier.load(corpus_directory / "first").classify_text("how much is it")
    assert next(iter(probabilities)) is TurnKind.FARE


def test_letsgo_labels_exclude_test_calls():
    assert not any(map(corpora.is_test_turn, read_label_ids()))


def test_list_letsgo_examples_skips_labelled_test_turn(tmp_path, monkeypatch):
    training_id = read_label_ids()[0]
    labels_path = tmp_path / "labels.csv"
    labels_path.write_text(f"id,kind\n{TEST_TURN_ID},closing\n{training_id},yes_no\n")
    monkeypatch.setattr(corpora, "LETSGO_LABELS_PATH", labels_path)
    examples = corpora.list_letsgo_examples({TEST_TURN_ID: "bye", training_id: "yes"})
    assert [example.text for example in examples] == ["yes"]


def test_list_letsgo_examples_weights_text_by_count_in_training_calls():
    rare_id, frequent_id = read_label_ids()[:2]
    repeated_id = f"./{corpora.get_call_id(frequent_id)}/999.raw"
    transcripts = {rare_id: "bye", TEST_TURN_ID: "bye", frequent_id: "yes", repeated_id: "yes"}
    rare, frequent = corpora.list_letsgo_examples(transcripts)
    assert frequent.weight == 2 * rare.weight


def test_read_sgd_examples_keeps_user_turns_with_mapped_acts(corpus_directory):
    examples = corpora.read_sgd_examples(corpus_directory)
    assert [example[:2] for example in examples] == [("No, at five.", TurnKind.CORRECTION)] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read"),
        (b"id,crowd_transcript\n", "not a gzipped file"),
        (gzip.compress(b"id,crowd_transcript\n1,yes\n")[:-9], "not a gzipped file"),
        (gzip.compress(b"id,text\n1,yes\n"), "not a gzipped file"),
        (gzip.compress(b"id,crowd_transcript\n1,yes\n"), "none of the ids"),
    ],
    ids=["missing", "uncompressed", "truncated", "other columns", "other ids"],
)
def test_collect_examples_rejects_invalid_transcripts(tmp_path, content, message):
    path = tmp_path / "letsgo.csv.gz"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        recipe.collect_examples(path, tmp_path, 0)


@pytest.mark.parametrize("kind", TurnKind)
def test_expand_template_resolves_every_bundled_template(kind):
    fillers, rng = templates.read_fillers(), Random(0)
    for template in templates.read_templates(kind) * 3:
        text = templates.expand_template(template, fillers, rng)
        assert text, template
        assert not set(text) & set("(){}|"), template


@pytest.mark.usefixtures("few_templates")
def test_select_vocabulary_excludes_rare_words_and_place_names():
    examples = [Example("this is zelda", TurnKind.NONE, "letsgo", "one call")] * 10
    for call in map(str, range(10)):
        examples.append(Example("to swissvale", TurnKind.REQUEST, "letsgo", call))
        examples.append(Example("new inquiry", TurnKind.COMMAND, "letsgo", call))
    assert features.select_vocabulary(examples) & {"zelda", "swissvale", "inquiry"} == {"inquiry"}


def test_compute_calibration_error_weights_bins_by_size():
    error = compute_calibration_error([0.95, 0.95, 0.95, 0.25], [True, True, False, False])
    assert error == pytest.approx(3 / 4 * (0.95 - 2 / 3) + 1 / 4 * 0.25)
