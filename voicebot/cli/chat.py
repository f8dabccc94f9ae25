"""The `voicebot chat` command: a text-only dialog on standard input and output."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack

from voicebot.cli.feed import warn_about_feed_errors
from voicebot.cli.learning import Learn, open_learner
from voicebot.cli.options import CommonOptions, add_common_options, create_clock
from voicebot.cli.printing import print_turn, print_warning
from voicebot.cli.process import suspend_garbage_collection
from voicebot.common.errors import InputError


@add_common_options("feed", "now", "realtime", "policy", "seed")
def chat(options: CommonOptions, learn: Learn = False) -> None:
    """Run the dialog as text, with one line of standard input per turn."""
    with suspend_garbage_collection():
        from voicebot.dialog.agent import make_text_utterance
        from voicebot.runtime.bot import load_bot
        from voicebot.runtime.realtime import attach_realtime
        from voicebot.session.dialog_session import DialogSession
        from voicebot.session.events import Event, TurnCommitted

    settings = options.load_settings()
    with open_learner(settings, learn, options.json) as learner, ExitStack() as stack:
        with suspend_garbage_collection():
            bot = load_bot(settings, learner, asks_feedback=learn)
            clock = create_clock(bot, options.now)
            bot = stack.enter_context(attach_realtime(bot, clock, print_warning))
        if settings.timetable.feed:
            warn_about_feed_errors(bot.timetable)

        def handle_event(event: Event) -> None:
            if isinstance(event, TurnCommitted):
                print_turn(event.turn, options.json)
            if learner:
                learner(event)

        dialog = DialogSession(bot.agent, clock, handle_event)
        dialog.start_call()
        for line in read_stdin_lines():
            try:
                utterance = make_text_utterance(line, dialog.call)
            except InputError as error:
                if not sys.stdin.isatty():
                    raise  # A script's later lines would answer the wrong questions.
                print_warning(str(error))
                continue
            if line.strip() or not dialog.call.has_ended:
                dialog.process_utterance(utterance)


def read_stdin_lines() -> Iterator[str]:
    """Yield the lines of standard input, truncated to `MAX_LINE_CHARACTERS + 1` characters."""
    from voicebot.dialog.agent import MAX_LINE_CHARACTERS

    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as lines:
        while line := lines.readline(MAX_LINE_CHARACTERS + 1):
            yield line.removesuffix("\n")
            while len(line) > MAX_LINE_CHARACTERS and not line.endswith("\n"):
                line = lines.readline(MAX_LINE_CHARACTERS + 1)
