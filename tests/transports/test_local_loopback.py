"""`voicebot talk` on real PyAudio streams, through a virtual audio loopback."""

import signal
import sys
import time

import pytest

from tests.support.room import BOT_CHANNEL, TALK_COMMAND, AudioLoopback, wait_for_greeting

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="PortAudio must use PulseAudio"),
]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def command(tmp_path):
    return [
        *TALK_COMMAND,
        "--no-tui",
        "--json",
        "--now",
        "2027-03-02T09:00",
        "--data-dir",
        str(tmp_path),
    ]


def test_talk_completes_call_with_barge_in(command, clips):
    with AudioLoopback() as loopback:
        process = loopback.start_process(command)
        wait_for_greeting(loopback)
        loopback.wait_for_silence()
        loopback.play_clip(clips["question-1"])
        wait_until(lambda: len(loopback.read_turns()) == 2)
        time.sleep(1)
        loopback.play_clip(clips["start-over"])
        wait_until(lambda: len(loopback.read_turns()) == 3)
        loopback.wait_for_silence()
        start_index = loopback.play_clip(clips["goodbye"])
        wait_until(lambda: len(loopback.read_turns()) == 4)
        assert len(loopback.find_active_frames(BOT_CHANNEL, start_index))
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 0
        greeting, trip, interruption, goodbye = loopback.read_turns()
        assert "ALSA" not in loopback.stderr_path.read_text()
    assert (greeting["turn"], greeting["user"]) == (0, None)
    assert "from Squirrel Hill. Get off at Downtown," in trip["reply"]
    assert trip["itinerary"]["legs"][0]["depart"] == "2027-03-02T09:13:00"
    assert [turn["user"]["barge_in"] for turn in (trip, interruption, goodbye)] == [
        False,
        True,
        False,
    ]
    assert interruption["slots"]["origin"] is None
    assert goodbye["action"] == "goodbye"


def test_talk_survives_silent_input_stall_and_device_loss(command, clips):
    with AudioLoopback(noise=0) as loopback:
        process = loopback.start_process(command)
        wait_for_greeting(loopback)
        wait_until(lambda: "pure silence" in loopback.stderr_path.read_text())

        process.send_signal(signal.SIGSTOP)  # The input overflows meanwhile.
        time.sleep(1)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.5)
        loopback.wait_for_silence()
        loopback.play_clip(clips["oakland"])
        wait_until(lambda: loopback.read_turns()[-1]["slots"]["origin"] == "Oakland")

        loopback.kill_server()
        wait_until(lambda: "Type instead" in loopback.stderr_path.read_text())
        process.stdin.write(b"downtown now\n")
        process.stdin.flush()
        wait_until(lambda: loopback.read_turns()[-1]["itinerary"])
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 0
        assert "Traceback" not in loopback.stderr_path.read_text()
