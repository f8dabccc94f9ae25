"""The `voicebot` command and its subcommands."""

import os
import sys
from typing import Annotated, Any

from typer import Exit, Option, Typer
from typer.core import TyperGroup

from voicebot.cli import (
    bundled_models,
    calls,
    chat,
    checkpoints,
    departures,
    doctor,
    experiment,
    feed,
    iq,
    plan,
    policy,
    replay,
    sentiment,
    study,
    talk,
    understand,
)
from voicebot.cli.process import run_command


class _CommandGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] in self.commands:
            # No option of the group was passed, so skip them. Parsing them makes Typer import
            # pydantic, which doubles the time of a command's --help.
            self.params, self.add_help_option = [], False
        return super().parse_args(ctx, args)


class _DefaultTalkGroup(_CommandGroup):
    """A group that runs `talk` if the arguments name no command and no option of the group."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args:
            own_options = {name for option in self.get_params(ctx) for name in option.opts}
            is_talk_command = args[0].startswith("-") and args[0] not in own_options
        else:
            is_talk_command = not ctx.resilient_parsing  # Shell completion sets resilient_parsing.
        return super().parse_args(ctx, ["talk", *args] if is_talk_command else args)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"voicebot {version('voicebot')}")
        raise Exit


app = Typer(
    cls=_DefaultTalkGroup,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)


@app.callback()
def handle_global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A spoken bus-information bot. Options follow the command. The default command is `talk`."""


app.command("talk")(talk.talk)
app.command("chat")(chat.chat)
app.command("replay")(replay.replay_calls)
app.command("doctor")(doctor.run_diagnostics)
app.command("plan")(plan.plan_trip)
app.command("departures")(departures.list_departures)
app.command("understand")(understand.parse_sentences)

train = Typer(help="Train a model, with the bundled recipe or on your own data.")
train.command("sentiment")(sentiment.train_sentiment)
train.command("iq")(iq.train_iq)
train.command("policy")(policy.train_policy)

evaluate = Typer(help="Evaluate a model, or the whole bot on spoken calls.")
evaluate.command("sentiment")(sentiment.evaluate_sentiment)
evaluate.command("iq")(iq.evaluate_iq)
evaluate.command("policy")(policy.evaluate_policy)
train.command("policy-graph")(bundled_models.export_policy_graph)
train.command("rescorer")(bundled_models.train_rescorer)
train.command("turns")(bundled_models.train_turn_classifier)
train.add_typer(bundled_models.data_app, name="data", cls=_CommandGroup)
evaluate.command("calls")(calls.evaluate_calls)

for name, group in {
    "feed": feed.app,
    "study": study.app,
    "policy": checkpoints.app,
    "train": train,
    "evaluate": evaluate,
    "experiment": experiment.app,
}.items():
    app.add_typer(group, name=name, cls=_CommandGroup)


def main() -> None:
    # The models are small, so thread pools would only compete with the audio threads for CPU.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.exit(run_command(lambda: app(prog_name="voicebot", standalone_mode=False)))
