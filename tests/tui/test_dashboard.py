"""Pilot tests of the dashboard on a real session without an audio device."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime

import pytest

from voicebot.audio.devices import DeviceUnavailableError
from voicebot.common.settings import load_settings
from voicebot.dialog.agent import make_text_utterance
from voicebot.runtime.loading import open_speech_bot
from voicebot.session import events
from voicebot.session.events import AgentState, MicrophoneMode
from voicebot.session.runner import SessionRunner
from voicebot.transports.local import LocalAudioTransport
from voicebot.tui.call_app import EventQueue
from voicebot.tui.dashboard import Dashboard
from voicebot.tui.transcript import MAX_LINE_COUNT

NOW = datetime(2027, 3, 2, 9, 30)


@pytest.fixture(scope="module")
def speech_bot(tmp_path_factory):
    overrides = {"data_dir": tmp_path_factory.mktemp("data"), "models.policy": "rules"}
    with open_speech_bot(load_settings(overrides=overrides)) as loaded:
        yield loaded


class DashboardDriver:
    def __init__(self, bot, session):
        self.bot, self.session = bot, session
        self.event_queue, self.sent_controls = EventQueue(), []
        self.app = Dashboard(self.event_queue, self._send_control, bot)

    def _send_control(self, control):
        self.sent_controls.append(control)
        self.session.send_control(control)

    def read_text(self, selector="Screen"):
        widget = self.app.screen if selector == "Screen" else self.app.query_one(selector)
        region = widget.region
        strips = self.app.screen._compositor.render_strips()[region.y : region.bottom]
        text = " ".join(strip.text[region.x : region.right] for strip in strips)
        return " ".join(text.split())

    async def wait_for_text(self, text, selector="Screen"):
        for _ in range(500):
            if text in self.read_text(selector):
                return
            await asyncio.sleep(0.02)
        pytest.fail(f"{text!r} is not in {self.read_text(selector)!r}")

    async def submit_line(self, line):
        self.app.utterance_input.value = line
        await self.pilot.press("enter")

    def make_turn(self, line):
        call, _ = self.bot.agent.start_call()
        return self.bot.agent.process_turn(call, make_text_utterance(line, call), NOW)[1]


@pytest.fixture
def open_dashboard(speech_bot, monkeypatch):
    def raise_device_unavailable(_settings):
        raise DeviceUnavailableError("No microphone was found.")

    monkeypatch.setattr("voicebot.transports.local.DuplexAudioDevice", raise_device_unavailable)

    @asynccontextmanager
    async def run_dashboard(size=(80, 24)):
        bot, models = speech_bot
        driver = DashboardDriver(
            bot,
            SessionRunner(
                bot.settings, models, bot.make_clock(NOW), LocalAudioTransport(bot.settings.audio)
            ),
        )
        driver.session.add_listener(driver.event_queue.put)
        driver.session.start(on_end=lambda: driver.event_queue.put(None))
        try:
            async with driver.app.run_test(size=size) as driver.pilot:
                await driver.wait_for_text("leaving from?", "Transcript")
                await driver.wait_for_text("typed only")
                yield driver
        finally:
            driver.session.stop()

    return run_dashboard


async def test_dashboard_populates_all_panels_at_80_by_24(open_dashboard):
    async with open_dashboard() as driver:
        assert "No microphone was found." in driver.read_text("Transcript")
        assert "its times are made up" in driver.read_text("#heading")
        await driver.submit_line("from Oakland to the airport at 5 pm")
        await driver.wait_for_text("28X", "TripPanel")

        (leg,) = driver.session.call_session.call.dialog.offer.itinerary.legs
        assert f"5:{leg.depart:%M} PM ┌ Oakland" in driver.read_text("TripPanel")
        assert "└ Airport" in driver.read_text("TripPanel")
        for slot in ("from Oakland ━━━━━ 100%", "to Airport", "when Tue 5:00 PM", "route ·"):
            assert slot in driver.read_text("SlotsPanel")
        for estimate in ("mood neutral", "IQ 5 of 5", "reward -1.", "this call -1."):
            assert estimate in driver.read_text("CallerPanel")
        assert "give_trip ━━━ 100%" in driver.read_text("PolicyPanel")
        assert "masked: ask" in driver.read_text("PolicyPanel")
        assert "Anything else?" in driver.read_text("Transcript")
        assert driver.app.utterance_input.value == ""

        await driver.submit_line("help")
        await driver.wait_for_text("help ━", "PolicyPanel")
        assert "28X" in driver.read_text("TripPanel")
        await driver.submit_line("start over")
        await driver.wait_for_text("from · to ·", "SlotsPanel")
        assert "Trip" not in driver.read_text()


async def test_caller_panel_marks_dominant_sentiment_channel(open_dashboard):
    async with open_dashboard() as driver:
        await driver.submit_line("I already told you, this is useless")
        await driver.wait_for_text("▲words", "CallerPanel")
        assert "mood negative" in driver.read_text("CallerPanel")
        await driver.submit_line("from Oakland")
        await driver.wait_for_text("▼words", "CallerPanel")


async def test_digit_keys_send_dtmf_only_when_input_is_unfocused(open_dashboard):
    async with open_dashboard() as driver:
        await driver.pilot.press("1", "0")
        assert driver.app.utterance_input.value == "10"
        assert set(driver.sent_controls) == {events.TypingActivity()}
        await driver.pilot.press("ctrl+u", "tab", "0")
        await driver.wait_for_text("you help (key)", "Transcript")
        await driver.wait_for_text("1 Yes 3 No 0 Help", "Footer")
        await driver.pilot.press("a", "3", "enter")
        assert driver.sent_controls[-1] == events.TextInput("a3")


async def test_key_bindings_set_microphone_mode_and_start_call(open_dashboard):
    async with open_dashboard() as driver:
        await driver.pilot.press("ctrl+o")
        await driver.wait_for_text("Unmute", "Footer")
        await driver.pilot.press("ctrl+o", "ctrl+t", "ctrl+o")
        expected_modes = [
            MicrophoneMode.MUTED,
            MicrophoneMode.OPEN,
            MicrophoneMode.ONE_TURN,
            MicrophoneMode.OPEN,
        ]
        assert [control.mode for control in driver.sent_controls] == expected_modes
        await driver.submit_line("from Oakland")
        await driver.wait_for_text("Oakland", "SlotsPanel")
        await driver.pilot.press("ctrl+n")
        await driver.wait_for_text("new call", "Transcript")
        await driver.wait_for_text("mood · IQ ·", "CallerPanel")
        assert "Oakland" not in driver.read_text("SlotsPanel")


async def test_dashboard_escapes_markup_and_control_codes(open_dashboard):
    async with open_dashboard((120, 36)) as driver:
        line = "[bold]x[/] [/nothing] \x1b[2J"
        turn = driver.make_turn("from Oakland to the airport now")
        leg = replace(turn.itinerary.legs[0], route="[/]", to_stop=line)
        turn = replace(
            turn, prompt=replace(turn.prompt, itinerary=replace(turn.itinerary, legs=(leg,)))
        )
        driver.event_queue.put(events.TurnCommitted(driver.make_turn(line), {}))
        driver.event_queue.put(events.TurnCommitted(turn, {}))
        driver.event_queue.put(events.WarningEvent(line))
        await driver.wait_for_text("[/nothing]", "TripPanel")
        await driver.wait_for_text("! [bold]x[/] [/nothing] [2J", "Transcript")
        assert "you [bold]x[/] [/nothing] [2J" in driver.read_text("Transcript")
        driver.app.utterance_input.value = line
        await driver.wait_for_text("[2J", "UtteranceInput")
        assert "\x1b" not in driver.read_text()


async def test_utterance_input_retains_overlong_line(open_dashboard):
    async with open_dashboard() as driver:
        await driver.submit_line("bus " * 600)
        await driver.wait_for_text("Shorten it.", "Transcript")
        assert driver.app.utterance_input.value == "bus " * 600


async def test_dashboard_shows_barge_in_and_stage_latencies(open_dashboard):
    async with open_dashboard() as driver:
        turn = driver.make_turn("from Oakland")
        exchange = replace(turn.situation.exchange, barge_in=True)
        turn = replace(turn, situation=replace(turn.situation, exchange=exchange), latency_ms=212)
        driver.event_queue.put(
            events.TurnCommitted(turn, {"recognition": 120.4, "synthesis": 11.0})
        )
        await driver.wait_for_text("from Oakland (barge-in)", "Transcript")
        await driver.wait_for_text("Delay 212 ms", "LatencyPanel")
        assert "120 ms prosody" in driver.read_text("LatencyPanel")
        assert driver.read_text("LatencyPanel").endswith("11 ms")


async def test_learning_panel_appears_after_policy_update(open_dashboard):
    async with open_dashboard() as driver:
        assert "Learning" not in driver.read_text()
        driver.event_queue.put(
            events.PolicyUpdated(12, False, reward=11.2, success=0.83, iq=4.2, satisfaction=None)
        )
        await driver.wait_for_text("update 12 refused")
        await driver.wait_for_text(
            "success 83% mean reward +11.2 IQ 4.2 satisfaction ·", "LearningPanel"
        )


async def test_level_meter_skips_layout_and_ignores_levels_while_thinking(
    open_dashboard, monkeypatch
):
    async with open_dashboard() as driver:
        driver.session.stop()
        await driver.pilot.pause(0.2)
        layouts = []
        monkeypatch.setattr(driver.app.screen, "_refresh_layout", lambda **_: layouts.append(1))
        for agent_state, level_db, expected_segment_count in [
            (AgentState.HEARING, -25, 6),
            (AgentState.THINKING, -60, 6),
        ]:
            driver.event_queue.put(events.AgentStateChanged(agent_state))
            driver.event_queue.put(events.InputLevel(level_db))
            await driver.wait_for_text(agent_state, "#heading")
            assert driver.app.level_meter.active_segment_count == expected_segment_count
        assert not layouts


async def test_transcript_limits_line_count_and_rewraps_on_resize(open_dashboard):
    async with open_dashboard() as driver:
        for index in range(MAX_LINE_COUNT + 5):
            driver.event_queue.put(events.WarningEvent(f"warning {index}"))
        driver.event_queue.put(events.WarningEvent("word " * 15 + "end"))
        await driver.wait_for_text("end", "Transcript")
        assert len(driver.app.transcript.lines) == MAX_LINE_COUNT
        await driver.pilot.resize_terminal(200, 50)
        await driver.wait_for_text("warning 380", "Transcript")
        assert driver.app.transcript.lines[-1].text.strip() == "!  " + "word " * 15 + "end"
        await driver.pilot.resize_terminal(30, 10)
        await driver.wait_for_text("end", "Transcript")


async def test_quit_binding_exits_while_input_is_focused(open_dashboard):
    async with open_dashboard() as driver:
        await driver.pilot.press("a", "ctrl+q")
        assert driver.app.return_code == 0
