"""`voicebot policy`: the checkpoints of --learn."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from voicebot.cli.confirmation import Yes, confirm_deletion
from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.printing import print_result

if TYPE_CHECKING:
    from voicebot.policy.checkpoints import CheckpointStore

app = Typer(help="List, roll back or delete the checkpoints of --learn.")


@app.command("list")
@add_common_options()
def list_checkpoints(options: CommonOptions) -> None:
    """List the checkpoints with their validation metrics. The last is in use."""
    from voicebot.common.table_output import Table

    checkpoints = _open_checkpoints(options)
    numbers = checkpoints.list_numbers()
    if rows := [checkpoints.read_metadata(number).to_json() for number in numbers]:
        Table("checkpoints", "Checkpoints. The last is in use.", rows).print_rows(options.json)
    elif not options.json:
        print("Nothing has been learned yet. Talk with --learn.")


@app.command("rollback")
@add_common_options()
def restore_checkpoint(
    options: CommonOptions,
    number: Annotated[int | None, Argument(help="Default: the one before the last update.")] = None,
) -> None:
    """Restore an earlier checkpoint. Later checkpoints are kept."""
    restored_number = _open_checkpoints(options).restore_checkpoint(number)
    print_result(
        options.json, f"Checkpoint {restored_number} is in use again.", restored=restored_number
    )


@app.command("reset")
@add_common_options()
def delete_checkpoints(options: CommonOptions, yes: Yes = False) -> None:
    """Delete every checkpoint, so that learning restarts from the initial policy."""
    checkpoints = _open_checkpoints(options)
    if checkpoint_count := len(checkpoints.list_numbers()):
        confirm_deletion(f"all checkpoints ({checkpoint_count}) in {checkpoints.directory}", yes)
    deleted_count = checkpoints.delete_checkpoints()
    print_result(options.json, f"Checkpoints deleted: {deleted_count}.", deleted=deleted_count)


def _open_checkpoints(options: CommonOptions) -> "CheckpointStore":
    from voicebot.policy.checkpoints import CheckpointStore

    return CheckpointStore(options.load_settings().data_dir)
