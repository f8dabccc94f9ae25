"""Eight calls in one process, on one set of real models and one online learner."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.support.scenes import NOW
from voicebot.audio.samples import make_silence
from voicebot.common.settings import load_settings
from voicebot.policy.rewards import get_reward_function
from voicebot.session.events import PolicyUpdated
from voicebot.training.policy.online.learner import OnlineLearner
from voicebot.transports.offline_runner import OfflineSessionRunner

pytestmark = pytest.mark.slow

CALL_COUNT = 8
ORIGIN_CLIPS = ["oakland", "east-liberty"]
QUERY_CLIPS = ["question-1", "question-2", "question-3"]


@pytest.fixture(scope="module")
def learner_and_episodes(tmp_path_factory):
    """Yield a learner, and the list of the episodes that its reward function receives."""
    overrides = {"data_dir": tmp_path_factory.mktemp("data"), "learning.check_calls": 10}
    settings, episodes = load_settings(overrides=overrides), []

    def record_episode(episode):
        episodes.append(episode)
        return get_reward_function(settings.learning.reward)(episode)

    with OnlineLearner(settings, is_live=False, reward=record_episode) as learner:
        yield learner, episodes


@pytest.fixture(scope="module")
def create_runner(default_bot, learner_and_episodes, clips):
    bot, models = default_bot
    agent = replace(bot.agent, policy=learner_and_episodes[0], asks_feedback=True)
    models = replace(models, agent=agent)

    def create_scripted_runner(index, listener=None):
        """Return a runner whose queued caller interrupts the prompts, and then hangs up."""
        runner = OfflineSessionRunner(bot.settings, models, lambda: NOW, listener)
        runner.call_session.start_call()
        runner.transport.enqueue_audio([make_silence(300 + 70 * index)])
        for clip_name in (ORIGIN_CLIPS[index % 2], QUERY_CLIPS[index % 3]):
            runner.transport.enqueue_audio([clips[clip_name], make_silence(1800)])
        for _ in range(2):  # Answers any pending confirmation.
            runner.transport.enqueue_key("1")
        runner.transport.enqueue_hang_up()
        return runner

    return create_scripted_runner


@pytest.fixture(scope="module")
def expected_turns(create_runner):
    """Return the turns of each call when it runs alone."""
    return [run_to_hang_up(create_runner(index)) for index in range(CALL_COUNT)]


def run_to_hang_up(runner):
    while runner.transport.has_queued_input():
        runner.process_next_input()
    return serialize_turns(runner)


def serialize_turns(runner):
    """Return the turns as JSON, without the latency, which depends on wall time."""
    return [turn.to_json() | {"latency_ms": 0} for turn in runner.turns]


def test_calls_on_parallel_threads_match_isolated_calls(create_runner, expected_turns):
    runners = [create_runner(index) for index in range(CALL_COUNT)]
    with ThreadPoolExecutor(CALL_COUNT) as pool:
        assert list(pool.map(run_to_hang_up, runners)) == expected_turns


# This test updates the shared learner's policy, so it must be the last in the module.
def test_interleaved_calls_match_isolated_calls_and_yield_separate_episodes(
    create_runner, expected_turns, learner_and_episodes
):
    (learner, episodes), updates = learner_and_episodes, []
    learner.listener = updates.append
    runners = [create_runner(index, learner) for index in range(CALL_COUNT)]
    while active_runners := [runner for runner in runners if runner.transport.has_queued_input()]:
        for runner in active_runners:
            runner.process_next_input()

    assert [serialize_turns(runner) for runner in runners] == expected_turns
    assert all(turns[1]["user"]["barge_in"] for turns in expected_turns)
    assert len({turn.call_id for runner in runners for turn in runner.turns}) == CALL_COUNT
    expected_step_counts = sorted(len(turns) - 1 for turns in expected_turns)
    assert sorted(len(episode.steps) for episode in episodes) == expected_step_counts
    assert [type(update) for update in updates] == [PolicyUpdated] * CALL_COUNT
