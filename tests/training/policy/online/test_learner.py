import queue
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, zip_longest
from threading import Barrier

import numpy as np
import pytest

from voicebot.common.errors import InputError
from voicebot.domains.bus.policies import BUNDLED_POLICY_PATHS, load_hcn_policy
from voicebot.session.events import PolicyUpdated, WarningEvent
from voicebot.training.policy.online.latest_checkpoint import load_or_create_checkpoint
from voicebot.training.policy.online.learner import OnlineLearner

TRIP_REQUEST = ["Oakland", "Homewood", "now"]
SUCCESSFUL_CALL = [*TRIP_REQUEST, "thanks, goodbye", "yes"]


@pytest.fixture
def submitted_calls(monkeypatch):
    """The turns of each call that a learner has submitted for training, which is disabled."""
    calls = []
    monkeypatch.setattr(OnlineLearner, "_train_on_call", lambda _, turns: calls.append(turns))
    return calls


@pytest.mark.slow
def test_learner_recovers_from_killed_worker(bot, generate_turns, create_settings):
    settings, events = create_settings(), []
    bundled_content = BUNDLED_POLICY_PATHS["hcn"].read_bytes()
    with OnlineLearner(settings, is_live=False) as learner:
        learner.listener = events.append
        send_message = learner.worker._send_message

        def send_message_and_kill(message):
            send_message(message)
            learner.worker.process.kill()

        learner.worker._send_message = send_message_and_kill
        for _ in range(2):
            for turn in generate_turns(SUCCESSFUL_CALL, replace(bot.agent, policy=learner)):
                learner.add_turn(turn)
            learner.worker._send_message = send_message
        with pytest.raises(InputError, match="Another voicebot"):
            OnlineLearner(settings, is_live=False)
    assert [type(event) for event in events] == [WarningEvent, PolicyUpdated]
    assert (events[1].calls, events[1].adopted, events[1].success) == (1, True, 1)
    number, policy = load_or_create_checkpoint(settings)
    assert number == 1
    trained, bundled = policy.to_model().arrays, load_hcn_policy("hcn").to_model().arrays
    assert not np.array_equal(trained["action.bias"], bundled["action.bias"])
    assert BUNDLED_POLICY_PATHS["hcn"].read_bytes() == bundled_content


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGSTOP")
def test_learner_kills_worker_after_timeout(generate_turns, create_settings, monkeypatch):
    monkeypatch.setattr("voicebot.training.policy.online.learner.UPDATE_TIMEOUT_S", 0.1)
    events = []
    with OnlineLearner(create_settings(), is_live=False) as learner:
        learner.listener = events.append
        learner.worker.process.send_signal(signal.SIGSTOP)
        for turn in generate_turns(SUCCESSFUL_CALL):
            learner.add_turn(turn)
        assert learner.worker.process.poll() == -signal.SIGKILL
    assert [type(event) for event in events] == [WarningEvent]


def test_live_learner_reports_reward_exception(generate_turns, create_settings):
    events = queue.SimpleQueue()
    with OnlineLearner(create_settings(), is_live=True, reward=lambda episode: 1 / 0) as learner:
        learner.listener = events.put
        for turn in generate_turns(SUCCESSFUL_CALL):
            learner.add_turn(turn)
        assert "ZeroDivisionError" in events.get(timeout=30).message


def test_learner_rejects_rule_policy(create_settings):
    with pytest.raises(InputError, match='"rules" is not an HCN'):
        OnlineLearner(create_settings({"models.policy": "rules"}), is_live=False)


def test_learner_separates_interleaved_calls(generate_turns, create_settings, submitted_calls):
    completed = list(generate_turns(SUCCESSFUL_CALL, number=1))
    abandoned = list(generate_turns(TRIP_REQUEST, number=2))
    with OnlineLearner(create_settings(), is_live=False) as learner:
        for turn in filter(None, chain(*zip_longest(completed, [None, None, *abandoned]))):
            learner.add_turn(turn)
        assert submitted_calls == [completed[1:]]
        for turn in (completed[0], abandoned[0], abandoned[0]):
            learner.end_call(turn.call_id)
        assert submitted_calls == [completed[1:], abandoned[1:]]


def test_learner_separates_concurrent_calls(generate_turns, create_settings, submitted_calls):
    calls = [list(generate_turns(SUCCESSFUL_CALL, number=number)) for number in range(1, 9)]
    barrier = Barrier(len(calls), timeout=30)

    def add_turns(turns):
        for turn in turns:
            barrier.wait()
            learner.add_turn(turn)

    with OnlineLearner(create_settings(), is_live=False) as learner, ThreadPoolExecutor(8) as pool:
        list(pool.map(add_turns, calls))
    assert len(submitted_calls) == len(calls)
    assert {turns[0].call_id: turns for turns in submitted_calls} == {
        turns[0].call_id: turns[1:] for turns in calls
    }


@pytest.mark.slow
def test_call_keeps_initial_policy_after_update(bot, generate_turns, create_settings):
    with OnlineLearner(create_settings(), is_live=False) as learner:
        agent = replace(bot.agent, policy=learner)
        open_call = generate_turns(TRIP_REQUEST, agent, number=1)
        _, first_turn = next(open_call), next(open_call)
        for turn in generate_turns(SUCCESSFUL_CALL, agent, number=2):
            learner.add_turn(turn)
        _, new_call_turn = generate_turns(["Oakland"], agent, number=3)
        assert new_call_turn.decision.probabilities != first_turn.decision.probabilities
        assert next(open_call).decision.memory.policy is first_turn.decision.memory.policy
