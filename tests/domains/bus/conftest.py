from dataclasses import replace

import pytest

from voicebot.dialog.agent import make_text_utterance


@pytest.fixture(scope="session")
def run_call(default_bot, fixed_now):
    """Return a function that runs a call of typed lines or utterances and returns its turns."""

    def run_call(*lines, now=fixed_now, agent=default_bot[0].agent, **agent_overrides):
        agent = replace(agent, **agent_overrides)
        call, turns = agent.start_call()[0], []
        for line in lines:
            utterance = make_text_utterance(line, call) if isinstance(line, str) else line
            call, turn = agent.process_turn(call, utterance, now)
            turns.append(turn)
        return turns

    return run_call
