"""Pilot tests of the participant, rater and operator apps."""

import queue
from contextlib import closing

import pytest
from rich.text import Text

from tests.study.helpers import INJECTION_PAYLOADS, run_participant
from voicebot.audio.files import read_audio
from voicebot.audio.samples import make_silence
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.estimators.sentiment import Label
from voicebot.evaluation.replay.runner import find_jobs, run_job
from voicebot.session.events import TextInput, TurnProposed, WizardAction
from voicebot.study.annotation import AnnotationSession
from voicebot.study.labels import Rating, read_ratings
from voicebot.study.wizard import WizardBridge, find_pending_proposal
from voicebot.transports.offline_runner import OfflineSessionRunner
from voicebot.tui.study import participant_session
from voicebot.tui.study.annotator import AnnotatorApp
from voicebot.tui.study.call import TaskCallApp
from voicebot.tui.study.forms import ChoiceApp
from voicebot.tui.study.operator import OperatorApp

WIZARD_REPLACEMENTS = (
    "within",
    "between",
    *('policy = "rules"\n\n', 'policy = "rules"\nwizard = true\n') * 2,
)


class NullAudioPlayer:
    error_message = None

    def play_audio(self, samples):
        pass


def read_screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def prepare_first_trial(runner):
    participant = runner.study.enrol_participant()
    return runner.prepare_trial(participant, participant.next_trial)


async def test_choice_app_has_no_preselected_answer():
    app = ChoiceApp("[b]", Text("Well?"), INJECTION_PAYLOADS)
    async with app.run_test() as pilot:
        await pilot.press("enter")
        assert app.return_value is None
        assert all(text in read_screen_text(app) for text in INJECTION_PAYLOADS)
        await pilot.press("3", "enter")
    assert app.return_value == 2


def test_declining_consent_stores_no_data(make_runner, monkeypatch):
    runner = make_runner()
    monkeypatch.setattr(ChoiceApp, "run", lambda app: 1)
    assert "nothing was stored" in participant_session.run_participant_session(runner, None)
    assert [path.name for path in runner.study.directory.iterdir()] == ["protocol.toml"]


async def test_task_call_app_shows_card_and_hides_condition_and_estimates(make_runner):
    context = prepare_first_trial(make_runner('"a"', '"secret-a"', '"b"', '"secret-b"'))
    event_queue = queue.SimpleQueue()
    session_runner = OfflineSessionRunner(
        context.bot.settings, context.models, context.clock, event_queue.put
    )
    session_runner.call_session.start_call()
    session_runner.call_session.handle_control(TextInput(INJECTION_PAYLOADS[2]))
    app = TaskCallApp(
        event_queue, session_runner.call_session.handle_control, "p001", context.card.display_fields
    )
    async with app.run_test() as pilot:
        app.poll_events()
        await pilot.press("ctrl+n")
        screen = read_screen_text(app)
        await pilot.press("ctrl+e")
    assert all(
        text in screen for text in (context.card.origin.name, "5:00 PM", INJECTION_PAYLOADS[2])
    )
    assert not any(text in screen for text in ("secret", "rules", "IQ", "neutral", "negative"))
    assert (app.has_ended, session_runner.call_session.call.number) == (True, 1)


async def test_annotator_app_saves_each_key_press(make_runner):
    runner = make_runner()
    run_participant(runner, extra_lines=INJECTION_PAYLOADS)
    path = runner.study.labels_directory / "r1.csv"
    app = AnnotatorApp(AnnotationSession(runner.study, "r1", "recorded"), NullAudioPlayer())
    async with app.run_test(size=(100, 40)) as pilot:
        assert INJECTION_PAYLOADS[1] not in read_screen_text(app)
        await pilot.press("j")
        assert read_ratings(path) == {("p001-c1", 1): Rating(Label.NEGATIVE)}
        await pilot.press("4", "e", "j", "5", "enter", "right", "l", "u")
        assert all(text in read_screen_text(app) for text in INJECTION_PAYLOADS)
    assert read_ratings(path) == {
        ("p001-c1", 1): Rating(Label.NEGATIVE, 4),
        ("p001-c1", 2): Rating(transcript="=cmd()j5"),
    }


async def test_operator_choice_overrides_policy_and_call_replays(
    make_runner, model_cache, settings
):
    context = prepare_first_trial(make_runner(*WIZARD_REPLACEMENTS))
    choices = queue.SimpleQueue()
    bridge, app = WizardBridge(context, choices.put), OperatorApp(context.study)
    with closing(bridge), context.record_call(print) as recorder:
        options = context.build_session_options(recorder)
        session_runner = OfflineSessionRunner(
            context.bot.settings, context.models, context.clock, bridge, options
        )
        session_runner.call_session.start_call()
        session_runner.wait_until_idle()
        session_runner.feed_audio(
            [read_audio(ASSETS_DIRECTORY / "calls" / "airport" / "1.wav"), make_silence(2000)]
        )
        assert len(session_runner.turns) == 1
        async with app.run_test() as pilot:
            while "ask_time" not in read_screen_text(app):
                await pilot.pause(0.02)
            options = [
                option["action"] for option in find_pending_proposal(context.study)["options"]
            ]
            await pilot.press(str(options.index("ask_time") + 1))
        session_runner.call_session.handle_control(choices.get(timeout=10))
        session_runner.feed_audio([make_silence(200)])
    [call] = context.participant.list_calls()
    assert options[0] != call.turns[1]["action"] == "ask_time"
    assert (call.is_wizard_controlled, call.details[1]["by_operator"]) == (True, True)
    job = find_jobs(recorder.directories, lambda recorded: settings, None)[0]
    assert run_job(job, model_cache).differences == []


@pytest.mark.parametrize("choice", [None, "{half a", '{"version": 1}'])
def test_wizard_bridge_uses_policy_action_on_timeout_or_corrupt_choice(make_runner, choice):
    context = prepare_first_trial(
        make_runner(*WIZARD_REPLACEMENTS, "seed", "wizard_wait_s = 0.5\nseed")
    )
    if choice:
        (context.participant.directory / "choice.json").write_text(choice)
    choices = queue.SimpleQueue()
    session_runner = OfflineSessionRunner(context.bot.settings, context.models, context.clock)
    session_runner.call_session.handle_control(TextInput("from Oakland"))
    with closing(WizardBridge(context, choices.put)) as bridge:
        bridge(TurnProposed(session_runner.turns[0]))
        assert choices.get(timeout=10) == WizardAction(
            session_runner.turns[0].action, by_operator=False
        )
    assert [path.name for path in context.participant.directory.iterdir()] == ["participant.json"]
