import json
from random import Random

import pytest
from typer.testing import CliRunner

from voicebot.asr.recognition import Status
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.evaluation.estimator_metrics import compute_iq_scores
from voicebot.simulation.rating import AnnotatedExchange, compute_iq_ratings
from voicebot.training.datasets import rated_simulation
from voicebot.training.datasets.exchange_table import read_exchange_table
from voicebot.training.datasets.lego import read_lego
from voicebot.training.iq import recipe

HEADER = "call,exchange,status,confidence,barge_in,activity,reprompt,iq\n"
SUCCESS_EXCHANGE = Exchange(Activity.QUESTION, False, Status.SUCCESS, 0.9)
NO_MATCH_EXCHANGE = Exchange(Activity.QUESTION, True, Status.NO_MATCH, 0.0)


def run_command(tmp_path, *arguments):
    arguments = [*map(str, arguments), "--json", "--data-dir", str(tmp_path)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return [json.loads(format_row) for format_row in result.stdout.splitlines()]


def write_table(tmp_path, text, encoding="utf-8"):
    (tmp_path / "iq.csv").write_text(text, encoding)
    return tmp_path / "iq.csv"


@pytest.mark.parametrize("method", ["boosting", "svm"])
@pytest.mark.slow
def test_train_iq_fits_training_table(tmp_path, method):
    rng = Random(0)
    cells = ["no_match,0,0,question,0,3", "success,0.9,0,question,0,4"]
    rows = [f"c{index // 20},{index % 20},{rng.choice(cells)}\n" for index in range(80)]
    table = write_table(tmp_path, HEADER + "".join(rows))
    folds = run_command(tmp_path, "train", "iq", table, "--method", method)
    assert [(row["folds_by"], row["uar"]) for row in folds] == [("call", 1), ("shuffled turn", 1)]
    [training_scores] = run_command(
        tmp_path, "evaluate", "iq", table, "--model", tmp_path / "models/iq.safetensors"
    )
    assert (training_scores["uar"], training_scores["within_one"], training_scores["spearman"]) == (
        1,
        1,
        pytest.approx(1),
    )
    assert run_command(tmp_path, "evaluate", "iq", table)[0]["uar"] < 0.8


def test_cross_validate_model_prevents_leakage_with_call_folds():
    calls = [
        [(Exchange(Activity.QUESTION, False, Status.SUCCESS, confidence), rating)] * 12
        for confidence, rating in [(0.2, 1), (0.4, 2), (0.6, 3), (0.8, 4), (1.0, 5)]
    ]
    scores = recipe.cross_validate_model(recipe.IqDataset.from_calls(calls), "boosting", 0)
    assert scores["shuffled turn"]["uar"] == 1 and scores["call"]["uar"] == 0


@pytest.mark.slow
def test_train_iq_learns_from_simulated_calls(tmp_path, monkeypatch):
    monkeypatch.setattr(rated_simulation, "TRIP_COUNT", 120)
    monkeypatch.setattr(recipe, "FOLD_COUNT", 2)
    by_call, _ = run_command(tmp_path, "train", "iq")
    assert by_call["within_one"] > 0.8 and by_call["spearman"] > 0.7


def test_compute_iq_ratings_starts_at_five_and_recovers_slowly():
    call = [
        AnnotatedExchange(exchange, False, False)
        for exchange in [SUCCESS_EXCHANGE] + [NO_MATCH_EXCHANGE] * 3 + [SUCCESS_EXCHANGE] * 5
    ]
    assert list(compute_iq_ratings(call)) == [5, 4, 3, 2, 3, 3, 3, 3, 4]
    wrong_trip = Exchange(Activity.STATEMENT, True, Status.SUCCESS, 0.9)
    assert list(
        compute_iq_ratings(
            [
                AnnotatedExchange(SUCCESS_EXCHANGE, True, False),
                AnnotatedExchange(wrong_trip, False, True),
            ]
        )
    ) == [5, 3]


def test_compute_iq_scores_returns_metrics_or_none_if_undefined():
    scores = compute_iq_scores([1, 1, 1, 5], [1, 2, 3, 5])
    assert (scores["uar"], scores["within_one"]) == (pytest.approx(2 / 3), 0.75)
    assert compute_iq_scores([5, 5], [5, 5]).items() >= {"spearman": None, "kappa": None}.items()


def test_read_exchange_table_accepts_spreadsheet_export(tmp_path):
    text = "Ratings\n" + HEADER.upper().replace(",", ";")
    text += "a;10;No Match;;FALSE;Question;TRUE;4\n;;;\na;9;success;0,9;no;question;0;\n"
    assert read_exchange_table(write_table(tmp_path, text, "utf-16")) == [
        [(SUCCESS_EXCHANGE, None), (NO_MATCH_EXCHANGE, 4)]
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,fine,1,0,question,0,5", "line 2: status .* no_input, no_match, success"),
        ("a,1,success,90,0,question,0,5", "from 0 to 1"),
        ("a,1,success,,0,question,0,5", "no confidence"),
        ("a,1,success,1,0,question,0,6", "from 1 to 5"),
        ("a,1,success,1,0,question,maybe,5", "reprompt"),
        ("a,1,success,1,0,question,0,5\n" * 2, "line 3: .* exchange 1 twice"),
        ("a,1,success,1,0,question,0,5", "at least two calls"),
        ("", "no rated exchange"),
    ],
)
def test_train_iq_rejects_invalid_table(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        run_command(tmp_path, "train", "iq", write_table(tmp_path, HEADER + rows))


def test_read_lego_parses_documented_format_and_column_overrides(tmp_path):
    def format_row(status, confidence, reprompt, rating):
        cells = {1: "206", 2: '"Café; or not?"', 4: status, 21: confidence, 39: "Question"}
        cells |= {43: reprompt, 59: "1", 60: rating}
        return ";".join(cells.get(number, "null") for number in range(1, 61)) + "\n"

    text = format_row("complete", "0.9", "0", "5") + format_row("no match", "\\N", "1", "4")
    path = write_table(tmp_path, text, "latin-1")
    assert read_lego(path) == [[(SUCCESS_EXCHANGE, 5), (NO_MATCH_EXCHANGE, 4)]]
    assert read_lego(path, ["iq=59"]) == [[(SUCCESS_EXCHANGE, 1), (NO_MATCH_EXCHANGE, 1)]]
    with pytest.raises(InputError, match="--column iq=NUMBER"):
        read_lego(path, ["iq=61"])
    with pytest.raises(InputError, match="NAME=NUMBER"):
        read_lego(path, ["colour=3"])
