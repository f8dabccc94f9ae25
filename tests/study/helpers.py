from datetime import datetime

from voicebot.audio.samples import make_silence
from voicebot.session.events import TextInput
from voicebot.transports.offline_runner import OfflineSessionRunner

NOW = datetime(2027, 3, 2, 9)
INJECTION_PAYLOADS = ["<script>alert(1)</script>", "=cmd()", "[bold]loud[/bold] [/nothing]"]
PROTOCOL = """
version = 1
id = "s1"
title = "Two <b>policies</b>"
design = "within"
seed = 0
calls_per_condition = 1
consent = "May we [bold]record?"

[[conditions]]
name = "a"
policy = "rules"

[[conditions]]
name = "b"
policy = "rules"

[[questions]]
name = "remarks"
text = "Any remarks?"

[[tasks]]
now = 2027-03-02T09:00:00
origin = "Oakland"
destination = "Airport"
time = 2027-03-02T17:00:00

[[tasks]]
now = 2027-03-02T09:00:00
origin = "Downtown"
destination = "Shadyside"
time = 2027-03-02T17:00:00
"""


def send_text_lines(session_runner, lines):
    for line in lines:
        session_runner.feed_audio([make_silence(100)])
        session_runner.call_session.handle_control(TextInput(line))
    session_runner.feed_audio([make_silence(100)])


def run_next_call(runner, participant, extra_lines=(), time="at 5 pm"):
    """Run the participant's next call with text input. Any `time` but the task's fails it."""
    context = runner.prepare_trial(participant, participant.next_trial)
    task = context.card.task
    with context.record_call(print) as recorder:
        options = context.build_session_options(recorder)
        session_runner = OfflineSessionRunner(
            context.bot.settings, context.models, context.clock, options=options
        )
        session_runner.call_session.start_call()
        send_text_lines(
            session_runner,
            [*extra_lines, f"from {task.origin}", f"to {task.destination} {time}", "goodbye"],
        )
    participant.mark_call_ended(recorder.directories[0])


def run_participant(runner, satisfaction=5, extra_lines=(), remarks=""):
    participant = runner.study.enrol_participant()
    while participant.next_trial:
        run_next_call(runner, participant, extra_lines)
        participant.save_answers(True, satisfaction, {"remarks": remarks})
    return participant
