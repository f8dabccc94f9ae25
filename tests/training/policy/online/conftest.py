import pytest

from voicebot.common.settings import load_settings
from voicebot.dialog.agent import make_text_utterance
from voicebot.runtime.bot import load_bot


@pytest.fixture
def create_settings(tmp_path):
    defaults = {"data_dir": tmp_path, "learning.check_calls": 10}
    return lambda overrides=None: load_settings(overrides=defaults | (overrides or {}))


@pytest.fixture(scope="session")
def bot(default_settings):
    return load_bot(default_settings, asks_feedback=True)


@pytest.fixture
def generate_turns(bot, fixed_now):
    def generate_turns(lines, agent=bot.agent, number=1):
        """Yield the greeting of call `number`, and then the turn for each typed line."""
        call, turn = agent.start_call(number)
        yield turn
        for line in lines:
            call, turn = agent.process_turn(call, make_text_utterance(line, call), fixed_now)
            yield turn

    return generate_turns
