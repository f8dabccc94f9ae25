"""`voicebot study`: a user study, from its protocol to its results."""

import os
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from voicebot.cli.confirmation import Force, Yes, confirm_deletion
from voicebot.cli.feed import warn_about_feed_errors
from voicebot.cli.options import (
    CommonOptions,
    InputDevice,
    OutputDevice,
    add_common_options,
    build_overrides,
    create_clock,
)
from voicebot.cli.printing import print_result, print_warning
from voicebot.cli.process import has_terminal
from voicebot.cli.study_deletion import describe_deleted_data, describe_remaining_data
from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.study.directory import Study

app = Typer(help="Run a user study, from its protocol to its results.")

StudyDirectory = Annotated[Path, Argument(metavar="folder", help="The study directory.")]
SplitVersions = Annotated[
    bool,
    Option(
        "--split-versions",
        help="Treat each version of a changed condition or question separately.",
    ),
]

_DEFAULT_AUDIO_MINUTES = 20


@app.callback()
def restrict_file_permissions() -> None:
    os.umask(0o077)


@app.command("new")
@add_common_options("feed", "now", "asr", "tts", "seed")
def create_study(
    options: CommonOptions,
    study_directory: StudyDirectory,
    design: Annotated[Literal["within", "between"], Option(help="Subjects design.")] = "within",
    calls: Annotated[int, Option(min=1, max=100, help="Calls per condition.")] = 1,
) -> None:
    """Write a protocol to edit, with task cards for today or the day of --now."""
    from voicebot.runtime.bot import load_bot
    from voicebot.study.protocol_generator import create_protocol_file

    settings = options.load_settings(policy="rules")
    bot = load_bot(settings)
    if settings.timetable.feed:
        warn_about_feed_errors(bot.timetable)
    path = create_protocol_file(
        study_directory, bot, create_clock(bot, options.now)().date(), design, calls
    )
    print_result(
        options.json,
        f"Wrote {path}. Edit it, then: voicebot study run {study_directory}",
        protocol=str(path),
    )


@app.command("run")
@add_common_options()
def run_study(
    options: CommonOptions,
    study_directory: StudyDirectory,
    participant: Annotated[
        str | None, Option(metavar="ID", help="Resume this participant.")
    ] = None,
    simulate: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Add simulated participants, up to N in total."),
    ] = None,
    split_versions: SplitVersions = False,
    input_device: InputDevice = None,
    output_device: OutputDevice = None,
) -> None:
    """Run one participant's session: consent, microphone check, calls and questionnaires."""
    from voicebot.audio.devices import suppress_driver_stderr
    from voicebot.runtime.model_cache import ModelCache
    from voicebot.study.runner import StudyRunner

    study = _open_study(study_directory)
    if not simulate:
        _require_terminal("A participant needs a terminal. Run it in one, or pass --simulate N.")
    overrides = build_overrides(
        input_device=input_device, output_device=output_device, data_dir=options.data_dir
    )
    with closing(ModelCache()) as model_cache:
        runner = StudyRunner(study, model_cache, options.config, overrides, split_versions)
        resumed_record = study.get_participant(participant) if participant else None
        runner.validate_study()
        if simulate:
            from voicebot.study.simulated import simulate_study

            for call in simulate_study(runner, simulate):
                identifiers = {key: call.study[key] for key in ("call", "participant", "condition")}
                is_success, turn_count = call.objective_success, len(call.exchanges)
                text = (
                    f"{identifiers['call']} (simulated), {identifiers['condition']}: "
                    f"{'success' if is_success else 'failure'}, {turn_count} turns"
                )
                outcome = {"success": is_success, "turns": turn_count, "simulated": True}
                print_result(options.json, text, **identifiers, **outcome)
            return
        from voicebot.tui.study.participant_session import run_participant_session

        with suppress_driver_stderr():
            final_message = run_participant_session(runner, resumed_record)
        print_result(options.json, final_message, message=final_message)


@app.command("operate")
@add_common_options(exclude=["config", "json"])
def operate_wizard(options: CommonOptions, study_directory: StudyDirectory) -> None:
    """Open the Wizard of Oz screen, to choose the bot's actions unseen by the participant."""
    from voicebot.tui.study.operator import OperatorApp

    study = _open_study(study_directory)
    if not any(condition.wizard for condition in study.protocol.conditions):
        raise InputError("No condition has a wizard. Set wizard = true for one in the protocol.")
    _require_terminal("The operator needs a terminal.")
    OperatorApp(study).run()


@app.command("annotate")
@add_common_options(exclude=["json"])
def annotate_turns(
    options: CommonOptions,
    study_directory: StudyDirectory,
    rater: Annotated[str, Option(metavar="NAME", help="Your rater id, such as r1.")],
    order: Annotated[
        Literal["uncertain", "random", "recorded"], Option(help="The order of the calls.")
    ] = "uncertain",
    output_device: OutputDevice = None,
) -> None:
    """Label each turn's sentiment and Interaction Quality, and correct its transcript."""
    from voicebot.audio.devices import suppress_driver_stderr
    from voicebot.study.annotation import AnnotationSession
    from voicebot.study.labels import get_rater_path, lock_rater
    from voicebot.study.player import AudioPlayer
    from voicebot.tui.study.annotator import AnnotatorApp

    study = _open_study(study_directory)
    settings = options.load_settings(output_device=output_device)
    path = get_rater_path(study, rater)
    with lock_rater(study, rater), suppress_driver_stderr():
        annotation = AnnotationSession(study, rater, order)
        _require_terminal(f"Annotating needs a terminal. Or write {path} by other means.")
        with closing(AudioPlayer(settings.audio)) as player:
            AnnotatorApp(annotation, player).run()
    print(f"{annotation.completed_count} of {len(annotation.items)} turns are labelled in {path}.")


@app.command("report")
@add_common_options(exclude=["config"])
def write_study_report(
    options: CommonOptions,
    study_directory: StudyDirectory,
    private: Annotated[
        bool,
        Option(
            "--private",
            help="Also write report-private.html, with voices and transcripts, for researchers.",
        ),
    ] = False,
    audio_minutes: Annotated[
        float | None,
        Option(
            min=0,
            help=f"Audio to embed in the private page ({_DEFAULT_AUDIO_MINUTES}). The rest plays "
            "from the study directory. A value above 0 implies --private.",
        ),
    ] = None,
    split_versions: SplitVersions = False,
    force: Force = False,
) -> None:
    """Write a shareable report.html: results, tests, curves and agreement, with no speech data."""
    from voicebot.study.report import is_user_edited, write_report

    study = _open_study(study_directory)
    private = private or bool(audio_minutes)
    minutes = _DEFAULT_AUDIO_MINUTES if audio_minutes is None else audio_minutes
    paths = [study.report_path, study.private_report_path] if private else [study.report_path]
    _refuse_overwriting_edits(filter(is_user_edited, paths), force)
    call_count, embedded_count = write_report(study, minutes if private else None, split_versions)
    message = f"Wrote {study.report_path}: {call_count} calls, with no voices or transcripts."
    if private:
        message += (
            f"\nWrote {study.private_report_path}, for the researchers only: "
            f"all transcripts, and the sound of {embedded_count} calls."
        )
    print_result(
        options.json,
        message,
        report=str(study.report_path),
        private_report=str(study.private_report_path) if private else None,
        calls=call_count,
        calls_with_sound=embedded_count,
    )


@app.command("export")
@add_common_options(exclude=["config"])
def export_study(
    options: CommonOptions,
    study_directory: StudyDirectory,
    split_versions: SplitVersions = False,
    force: Force = False,
) -> None:
    """Export tidy CSV and JSON Lines, and the labels in the formats of `train` and `evaluate`."""
    from voicebot.study import exporting

    study = _open_study(study_directory)
    _refuse_overwriting_edits(exporting.find_user_edited_files(study), force)
    counts = exporting.export_study(study, split_versions)
    rows = ", ".join(f"{name} {count}" for name, count in counts.items())
    print_result(
        options.json,
        f"Wrote {study.export_directory}. Rows: {rows}.",
        export=str(study.export_directory),
        **counts,
    )


@app.command("forget")
@add_common_options()
def delete_participant(
    options: CommonOptions,
    study_directory: StudyDirectory,
    participant: Annotated[str, Argument(help="Such as p003.")],
    search: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Another path to search for models.")
    ] = None,
    yes: Yes = False,
) -> None:
    """Delete one participant's data and what the study derived from it, and list what remains."""
    from voicebot.study import deletion
    from voicebot.study.derived_data import build_inventory

    study = _open_study(study_directory)
    settings = options.load_settings()
    for path in search or ():
        if not path.exists():
            raise InputError(f"--search {path} does not exist. Check the path.")
    configured_models = [
        settings.models.sentiment,
        settings.models.iq,
        Path(settings.models.policy),
    ]
    search_paths = [settings.data_dir, *(search or ())]
    search_paths += [path for path in configured_models if path and path.is_file()]
    record = study.get_participant(participant)
    if not yes and sys.stdin.isatty():
        preview = build_inventory(study, record, search_paths)
        heading = f"This deletes {record.id}"
        print_warning("\n".join(describe_deleted_data(heading, preview, study.directory)))
    confirm_deletion(f"{record.id} and the data derived from them in {study.directory}", yes)
    inventory = deletion.delete_participant(study, record.id, search_paths)
    lines = [
        *describe_deleted_data(f"Deleted {record.id}", inventory, study.directory),
        *describe_remaining_data(inventory, search_paths),
    ]
    paths = {
        "cleared": inventory.outputs,
        "policies": inventory.policies,
        "deleted_models": [*inventory.checkpoints, *inventory.study_models],
        "remaining_models": inventory.other_models,
        "unverified_models": inventory.unverified_models,
        "policy_copies": inventory.policy_copies,
        "user_files": inventory.user_files,
    }
    print_result(
        options.json,
        "\n".join(lines),
        participant=record.id,
        calls=inventory.call_count,
        labels=inventory.label_count,
        **{key: list(map(str, value)) for key, value in paths.items()},
    )


@app.command("learn")
@add_common_options()
def update_policies(options: CommonOptions, study_directory: StudyDirectory) -> None:
    """Train the learning conditions on their pending calls, for example after `forget`."""
    from voicebot.runtime.bot import load_bot
    from voicebot.study.condition_trainer import ConditionTrainer

    study = _open_study(study_directory)
    study.check_protocol_unchanged()
    conditions = [condition for condition in study.protocol.conditions if condition.learning]
    if not conditions:
        raise InputError("No condition in the protocol has learning = true.")
    for condition in conditions:
        overrides = {"data_dir": options.data_dir}
        settings = study.protocol.build_condition_settings(
            condition, study.directory, options.config, overrides
        )
        trainer = ConditionTrainer(study, condition, settings)
        trainer.train_on_pending_calls(load_bot(settings).agent)
        directory = study.learning_directory / condition.name
        message = f"The policy in {directory} is up to date."
        print_result(options.json, message, condition=condition.name, data_dir=str(directory))


def _open_study(study_directory: Path) -> "Study":
    from voicebot.study.directory import Study

    return Study(study_directory)


def _refuse_overwriting_edits(paths: Iterable[Path], force: bool) -> None:
    if not force and (path := next(iter(paths), None)):
        raise InputError(
            f"{path} was edited, or was not written by voicebot.\n"
            "Move it, or pass --force to overwrite it."
        )


def _require_terminal(message: str) -> None:
    if not has_terminal():
        raise InputError(message)
