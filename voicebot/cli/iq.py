"""`voicebot train iq` and `voicebot evaluate iq`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from voicebot.cli.confirmation import Force
from voicebot.cli.models import (
    ModelPath,
    OutputPath,
    prepare_model_path,
    print_score_table,
    save_trained_model,
)
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.training.datasets.exchange_table import RatedCall

TABLE_HELP = (
    "A CSV file with the columns call, exchange, status, confidence, activity, reprompt and iq, "
    "as `voicebot study export` writes from annotated calls."
)
Lego = Annotated[bool, Option("--lego", help="The table is the LEGO corpus's interactions.csv.")]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="NAME=NUMBER", help="A LEGO column's position. May be repeated."),
]


@add_common_options("seed")
def train_iq(
    options: CommonOptions,
    table: Annotated[
        Path | None, Argument(help=f"{TABLE_HELP} Default: the bundled recipe.")
    ] = None,
    method: Annotated[Literal["boosting", "svm"], Option(help="svm is the paper's.")] = "boosting",
    lego: Lego = False,
    columns: Columns = None,
    output_path: OutputPath = None,
    force: Force = False,
) -> None:
    """Train an Interaction Quality estimator, cross-validated by call and by shuffled turn."""
    from voicebot.study.model_provenance import find_table_participants
    from voicebot.training.iq import recipe

    settings = options.load_settings()
    model_path = prepare_model_path("iq", output_path, force, settings)
    if table:
        calls = _read_rated_calls(table, lego, columns)
    elif lego or columns:
        raise InputError("--lego and --column need a table. Pass the LEGO interactions.csv too.")
    else:
        from voicebot.training.datasets.rated_simulation import (
            build_rated_call,
            build_training_calls,
        )

        calls = [build_rated_call(call) for call in build_training_calls(settings)]
    participants = find_table_participants(table) if table and not lego else set()
    dataset = recipe.IqDataset.from_calls(calls)
    folds = recipe.cross_validate_model(dataset, method, settings.seed)
    model = recipe.fit_iq_model(dataset, method, settings.seed)
    save_trained_model(model, model_path, participants, [table] if table else [])
    rows = [{"folds_by": name, **scores} for name, scores in folds.items()]
    title = "Cross-validation. Shuffled turns inflate the score, as in the paper"
    print_score_table(title, rows, options.json)


@add_common_options("seed")
def evaluate_iq(
    options: CommonOptions,
    table: Annotated[Path, Argument(help=TABLE_HELP)],
    model: ModelPath = None,
    lego: Lego = False,
    columns: Columns = None,
) -> None:
    """Evaluate an Interaction Quality estimator on rated calls."""
    from voicebot.estimators.iq import IqEstimator
    from voicebot.training.iq import recipe

    settings = options.load_settings()
    estimator = IqEstimator.load(model or settings.models.iq)
    scores = recipe.evaluate_estimator(estimator, _read_rated_calls(table, lego, columns))
    print_score_table("Interaction Quality", [scores], options.json)


def _read_rated_calls(table: Path, lego: bool, columns: list[str] | None) -> list["RatedCall"]:
    from voicebot.training.datasets.exchange_table import read_exchange_table
    from voicebot.training.datasets.lego import read_lego

    if columns and not lego:
        raise InputError("--column requires --lego. Other tables name their columns in a header.")
    return read_lego(table, columns or []) if lego else read_exchange_table(table)
