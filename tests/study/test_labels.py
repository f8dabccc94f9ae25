"""Tests of rating files, consensus labels and the annotation session."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from tests.study.helpers import run_participant
from voicebot.common.errors import InputError
from voicebot.estimators.sentiment import Label
from voicebot.study.annotation import AnnotationSession, compute_sentiment_entropy
from voicebot.study.consensus import (
    compute_agreement,
    compute_consensus,
    compute_kappa,
    count_word_errors,
    read_all_ratings,
)
from voicebot.study.labels import Rating, read_ratings, write_ratings

HEADER = "call,turn,sentiment,iq,transcript\n"
KEY = ("p001-c1", 1)
half_example_count = settings(max_examples=settings().max_examples // 2)


@given(st.text(st.sampled_from("=+-@'\",; <>[]é5:a")).map(str.strip))
@half_example_count
def test_write_ratings_round_trips_any_transcript(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "labels.csv"
    write_ratings(path, {KEY: Rating(transcript=text)})
    assert read_ratings(path) == {KEY: Rating(transcript=text)}
    assert ",\"'" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_read_ratings_accepts_spreadsheet_formats(tmp_path, encoding):
    text = "Call;Turn;Sentiment;IQ;Transcript\r\nP001-c1;1;-1;4,0;au café, vite\r\n;;;;\r\n"
    (tmp_path / "r.csv").write_bytes(text.encode(encoding))
    assert read_ratings(tmp_path / "r.csv") == {KEY: Rating(Label.NEGATIVE, 4, "au café, vite")}


@pytest.mark.parametrize(
    ("rows", "expected_error"),
    [
        ("p001-c1,1,cross,,", "line 2: sentiment"),
        ("p001-c1,1,,6,", "line 2: iq"),
        ("p001-c1,1,,4,\np001-c1,1,,5,", "line 3: .* twice"),
        ("p001-c1,1,,4,yes, please", "Put quotes"),
        ("p009-c1,1,,4,", "unknown turn 1"),
    ],
)
def test_read_all_ratings_rejects_invalid_rows(make_study, rows, expected_error):
    study = make_study()
    study.labels_directory.mkdir()
    (study.labels_directory / "r1.csv").write_text(HEADER + rows)
    with pytest.raises(InputError, match=expected_error):
        read_all_ratings(study, [])


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), max_size=20), st.booleans())
@half_example_count
def test_compute_kappa_matches_full_scale_kappa(pairs, is_weighted):
    pairs = [*pairs, (2, 4)]
    weights = "linear" if is_weighted else None
    expected = cohen_kappa_score(*zip(*pairs, strict=True), labels=range(1, 6), weights=weights)
    assert compute_kappa(pairs, is_weighted) == pytest.approx(expected, abs=1e-9)


def test_compute_consensus_returns_medians_and_agreement_returns_kappas():
    ratings = {
        "a": {KEY: Rating(Label.NEGATIVE, 1, "to oakland")},
        "b": {KEY: Rating(Label.NEGATIVE, 4, "to Oakland")},
        "c": {KEY: Rating(Label.POSITIVE, 5, "to Oakland")},
    }
    assert compute_consensus(ratings) == {KEY: Rating(Label.NEGATIVE, 4, "to Oakland")}
    assert [pair["sentiment_kappa"] for pair in compute_agreement(ratings)] == [None, 0, 0]
    del ratings["b"]
    assert compute_consensus(ratings) == {KEY: Rating(Label.NEUTRAL, 1, "to oakland")}


def test_count_word_errors_ignores_spelling_conventions():
    assert count_word_errors("the sixty-one C at five PM", "The 61C at 5 p.m.") == (0, 6)
    assert count_word_errors("to Penn Hills", "two Penhills") == (3, 3)


def test_annotation_session_resumes_undoes_and_isolates_raters(make_runner):
    runner = make_runner()
    run_participant(runner)
    annotation = AnnotationSession(runner.study, "r1", "recorded")
    annotation.update_rating(iq=5)
    annotation.update_rating(sentiment=Label.NEUTRAL)
    annotation.update_rating(iq=3)
    assert (annotation.current_item.key, annotation.completed_count) == (("p001-c1", 2), 1)
    assert AnnotationSession(runner.study, "R1", "recorded").current_item.key == ("p001-c1", 2)
    assert AnnotationSession(runner.study, "r2", "recorded").ratings == {}
    annotation.move_to_adjacent_call(1)
    assert annotation.current_item.key == ("p001-c2", 1)
    annotation.undo_rating()
    annotation.undo_rating()
    assert (annotation.current_item.key, annotation.completed_count) == (KEY, 0)
    assert read_ratings(runner.study.labels_directory / "r1.csv") == {KEY: Rating(iq=5)}


def test_annotation_session_orders_calls_by_descending_entropy(make_runner):
    runner = make_runner()
    run_participant(runner)
    run_participant(runner, extra_lines=["hmm this is not so good", "what"])
    items = AnnotationSession(runner.study, "r1", "uncertain").items
    entropies = [compute_sentiment_entropy(item.call) for item in items]
    assert entropies == sorted(entropies, reverse=True)
    assert items[0].key[0].startswith("p002")
