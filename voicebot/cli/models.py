"""Options and output shared by the commands that train and evaluate models."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from voicebot.cli.confirmation import refuse_overwrite
from voicebot.cli.printing import print_json

if TYPE_CHECKING:
    from voicebot.common.model_file import ModelFile
    from voicebot.common.settings import Settings

ModelPath = Annotated[Path | None, Option(metavar="FILE", help="Default: the one in the settings.")]
OutputPath = Annotated[
    Path | None, Option("--out", metavar="FILE", help="Default: under the data directory.")
]


def prepare_model_path(
    kind: str, output_path: Path | None, force: bool, settings: "Settings"
) -> Path:
    """Return the output path, or raise InputError before training if it must not be written."""
    from voicebot.common.atomic import check_writable

    path = output_path or settings.data_dir / "models" / f"{kind}.safetensors"
    check_writable(path)
    refuse_overwrite(path, force, "To keep it, pass another file as --out.")
    return path


def save_trained_model(
    model: "ModelFile", path: Path, participants: Iterable[str], sources: Iterable[Path]
) -> None:
    """Save `model` to `path` with its study `participants`, so that `study forget` finds it."""
    from voicebot.study.model_provenance import add_participants, register_model

    add_participants(model, participants).save(path)
    register_model(path, sources)
    print(
        f"Wrote {path}. To use it, set it as {model.kind} under [models] in your --config file.",
        file=sys.stderr,
    )


def print_score_table(
    title: str, rows: Sequence[Mapping[str, str | float | None]], as_json: bool
) -> None:
    from voicebot.common.table_output import Table

    if as_json:
        for row in rows:
            print_json(dict(row))
    else:
        Table("scores", title, rows).print_rows()
