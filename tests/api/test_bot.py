from datetime import UTC, datetime

import numpy as np
import pytest
import soxr

from voicebot import (
    Action,
    Decision,
    Episode,
    InputError,
    Recognition,
    Status,
    Voicebot,
    VoicebotError,
    example_call,
)
from voicebot.api.audio import open_audio_streams
from voicebot.api.plugins import adapt_reward
from voicebot.policy.rewards import Step


@pytest.fixture
def make_bot(default_settings, fixed_now):
    bots = []

    def create_bot(**arguments):
        defaults = {"now": fixed_now, "settings": {"data_dir": default_settings.data_dir}}
        bots.append(Voicebot(**defaults | arguments))
        return bots[-1]

    yield create_bot
    for bot in bots:
        bot.close()


def test_send_audio_plays_directory_as_one_call(make_bot):
    turns = make_bot().send_audio(str(example_call("airport")))
    [trip] = [turn.itinerary for turn in turns if turn.itinerary]
    assert [leg.route for leg in trip.legs] == ["28X"]
    assert (trip.depart.day, trip.depart.hour) == (3, 17)
    assert turns[-1].action is Action.GOODBYE


def test_text_audio_and_silence_share_call_state(make_bot, clips):
    bot = make_bot(recognizer=lambda samples: Recognition("to downtown", 0.95, Status.SUCCESS))
    bot.send_text("from Oakland")
    [no_input_turn] = bot.send_audio(np.zeros(8000), 8000)
    assert no_input_turn.situation.exchange.status is Status.NO_INPUT
    bot.send_audio(clips["to-downtown"], 16_000)
    [leg] = bot.send_text("now").itinerary.legs
    assert (leg.from_stop, leg.to_stop) == ("Oakland", "Downtown")
    assert [turn.number for turn in bot.turns] == [0, 1, 2, 3, 4]


def test_voicebot_numbers_consecutive_calls(make_bot):
    bot = make_bot()
    bot.send_text("goodbye")
    bot.send_text("from Oakland")
    assert [(turn.call, turn.number) for turn in bot.turns] == [("c2", 1)]
    assert bot.new_call().action is Action.GREET
    assert [(turn.call, turn.slots.origin.value) for turn in bot.turns] == [("c3", None)]
    bot.close()
    with pytest.raises(VoicebotError, match="closed"):
        bot.send_text("hello")


def test_voicebot_converts_aware_time_to_feed_zone(make_bot):
    bot = make_bot(now=datetime(2027, 3, 2, 14, 0, tzinfo=UTC))
    assert bot.send_text("from Oakland").time == datetime(2027, 3, 2, 9, 0)


def test_recognizer_error_preserves_call_state(make_bot, clips):
    transcripts = [None]
    bot = make_bot(recognizer=lambda samples: transcripts[-1])
    bot.send_text("from Oakland")
    with pytest.raises(InputError, match="a string or a Recognition, not None"):
        bot.send_audio(clips["to-downtown"], 16_000)
    transcripts.append("to downtown")
    [turn] = bot.send_audio(clips["to-downtown"], 16_000)
    assert (turn.number, turn.slots.origin.value.name) == (2, "Oakland")


def test_custom_policy_receives_memory_and_obeys_action_mask(make_bot):
    class CountingPolicy:
        def decide(self, situation, memory):
            return Decision(situation.allowed[0], {}, (memory or 0) + 1)

    bot = make_bot(policy=CountingPolicy())
    assert [bot.send_text("help").decision.memory for _ in range(3)] == [1, 2, 3]
    with pytest.raises(InputError, match=r"chose Action\.GIVE_TRIP.*Action\.ASK_DESTINATION"):
        make_bot(policy=lambda situation: Action.GIVE_TRIP).send_text("from Oakland")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"now": "today"}, "now must be a datetime, not 'today'"),
        ({"feed": 3}, "feed must be a path"),
        ({"feed": "nowhere.zip"}, "nowhere.zip"),
        ({"config": "nowhere.toml"}, "nowhere.toml"),
        ({"settings": {"max_walk_m": 1}}, "timetable.max_walk_m"),
        ({"settings": ["seed"]}, "settings must be a dict"),
        ({"policy": "rule"}, 'no policy "rule"'),
        ({"policy": dict}, "policy must be"),
        ({"recognizer": "vosc"}, "vosk"),
        ({"recognizer": 1}, "recognizer must be"),
        ({"learn_from": "fun"}, 'no reward "fun"'),
        ({"learn_from": True}, "reward must be a name or a function"),
        ({"learn_from": "ts", "policy": print}, "requires an HCN policy"),
    ],
)
def test_voicebot_rejects_invalid_arguments(make_bot, arguments, message):
    with pytest.raises(InputError, match=message):
        make_bot(**arguments)


@pytest.mark.parametrize("rewards", [1.0, [1.0], [1.0, float("nan")], ["1", "2"], None])
def test_adapt_reward_requires_one_number_per_step(rewards):
    with pytest.raises(InputError, match="each of the call's 2 steps"):
        adapt_reward(lambda episode: rewards)(Episode([Step(), Step()]))


@pytest.mark.parametrize(
    "convert",
    [
        lambda samples: samples.tolist(),
        lambda samples: (samples * 2**15).astype(">i2"),
        lambda samples: (samples * 2**31).astype("int32"),
        lambda samples: np.round(samples * 128 + 128).astype("uint8"),
        lambda samples: np.stack([samples, samples]),
        lambda samples: np.stack([0 * samples, samples], axis=1),
    ],
)
def test_open_audio_streams_normalizes_array_layouts(clips, convert):
    samples = clips["oakland"] / 2
    [stream] = open_audio_streams(convert(soxr.resample(samples, 16_000, 48_000)), 48_000)
    [expected_stream] = open_audio_streams(samples, 16_000)
    assert (
        np.abs(np.concatenate(list(stream)) - np.concatenate(list(expected_stream))).mean() < 0.003
    )


@pytest.mark.parametrize(
    ("audio", "rate", "message"),
    [
        (np.zeros(10), None, "`rate` must be"),
        (np.zeros(10), 44.1, "44 Hz"),
        (np.zeros(0), 8000, r"shape.*\(0,\)"),
        (np.zeros((2, 2, 2)), 8000, "shape"),
        (np.full(10, 9000.0), 8000, "from -1 to 1"),
        (np.full(10, np.nan), 8000, "nan"),
        ([1, 2], 8000, "int64"),
        ([[1.0], []], 8000, "NumPy array"),
        (b"RIFF", None, "frombuffer"),
        (None, None, "a path or an array"),
        ("nowhere.wav", None, "nowhere.wav"),
        (example_call("airport"), 8000, "only to an array"),
    ],
)
def test_open_audio_streams_rejects_invalid_audio(audio, rate, message):
    with pytest.raises(InputError, match=message):
        list(*open_audio_streams(audio, rate))


def test_example_call_lists_names_for_unknown_name():
    with pytest.raises(InputError, match="airport, correction, next-bus"):
        example_call("..")
