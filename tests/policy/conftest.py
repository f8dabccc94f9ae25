import pytest

from voicebot.asr.recognition import Recognition, Status
from voicebot.dialog.turn import NO_INPUT_UTTERANCE, Utterance
from voicebot.runtime.bot import load_bot
from voicebot.simulation.calls import Simulator


@pytest.fixture(scope="session")
def bot(default_settings):
    return load_bot(default_settings)


@pytest.fixture(scope="session")
def simulator(bot):
    return Simulator(bot.agent, bot.planner)


@pytest.fixture
def run_call(fixed_now):
    def run_call(agent, *inputs):
        """Return a turn for each pair of a text and a confidence. An empty text is no input."""
        call, turns = agent.start_call()[0], []
        for text, confidence in inputs:
            recognition = Recognition(text, confidence, Status.SUCCESS)
            utterance = Utterance(recognition) if text else NO_INPUT_UTTERANCE
            call, turn = agent.process_turn(call, utterance, fixed_now)
            turns.append(turn)
        return turns

    return run_call
