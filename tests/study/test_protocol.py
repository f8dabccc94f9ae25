"""Tests of protocol files, counterbalancing, enrolment and resumption."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tests.study.helpers import NOW, PROTOCOL, run_next_call
from voicebot.common.errors import InputError
from voicebot.study.assignment import assign_trials, build_latin_square
from voicebot.study.cards import TaskCard
from voicebot.study.directory import Study
from voicebot.study.protocol_generator import create_protocol_file


def test_create_protocol_file_writes_valid_protocol_with_bus_tasks(model_cache, settings, tmp_path):
    bot, _ = model_cache.get_bot(settings)
    study = Study(create_protocol_file(tmp_path / 'My "study" é', bot, NOW.date(), "within", 5))
    assert (study.protocol.title, len(study.protocol.tasks)) == ('My "study" é', 10)
    for task in study.protocol.tasks:
        assert "ride" in [leg.mode for leg in TaskCard.from_task(task, bot).trip.legs]
    with pytest.raises(InputError, match="already exists"):
        create_protocol_file(study.directory, bot, NOW.date(), "within", 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_read_protocol_accepts_windows_encodings(make_study, encoding):
    study = make_study("May we", "Café – may we")
    text = PROTOCOL.replace("May we", "Café – may we").replace("\n", "\r\n")
    (study.directory / "protocol.toml").write_bytes(text.encode(encoding))
    assert Study(study.directory).protocol == study.protocol


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ('policy = "rules"', "lerning = true", "conditions 1 lerning: unknown key"),
        ('policy = "rules"', 'learning = "no"', "conditions 1 learning"),
        ('policy = "rules"', 'reward = "money"', "conditions 1 reward"),
        ('policy = "rules"', 'voice = "john"', "conditions 1 voice"),
        ('name = "b"', 'name = "a"', '"a" is used twice'),
        ('name = "b"', 'name = "../b"', "conditions 2 name"),
        ("calls_per_condition = 1", "calls_per_condition = 2", "needs 4"),
        ("now = 2027-03-02T09:00:00", 'now = "3/2/2027 9:00"', "tasks 1 now"),
        ("now = 2027-03-02T09:00:00", "now = 46448", "tasks 1 now"),
        ("time = 2027-03-02T17:00:00", "time = 2027-03-02", "tasks 1 time"),
        ('"within"', "“within”", "not valid TOML"),
        ("version = 1", "version = 2", "newer voicebot"),
    ],
)
def test_read_protocol_names_invalid_key(make_study, old, new, expected_error):
    with pytest.raises(InputError, match=expected_error):
        make_study(old, new)


def test_validate_study_rejects_unknown_task_place(make_runner):
    with pytest.raises(InputError, match="Atlantis"):
        make_runner("Shadyside", "Atlantis").validate_study()


def test_build_condition_settings_sets_voice_and_resolves_relative_paths(make_study):
    changes = 'policy = "mine"\nvoice = "piper:john"\nsettings.turn_taking.whole_ms = 400'
    study = make_study('policy = "rules"', changes)
    (study.directory / "mine").touch()
    settings = study.protocol.build_condition_settings(
        study.protocol.conditions[0], study.directory, None, {}
    )
    assert (settings.synthesis.engine, settings.synthesis.piper_voice) == ("piper", "john")
    assert settings.models.policy == str(study.directory / "mine")
    assert settings.turn_taking.whole_ms == 400


@given(st.integers(2, 9))
@hypothesis_settings(derandomize=True, database=None)
def test_build_latin_square_balances_position_and_carryover(size):
    rows = build_latin_square(size)
    position_counts = Counter(pair for row in rows for pair in enumerate(row))
    transition_counts = Counter(pair for row in rows for pair in pairwise(row))
    assert (len(position_counts), len(set(position_counts.values()))) == (size * size, 1)
    assert (len(transition_counts), len(set(transition_counts.values()))) == (size * (size - 1), 1)


@pytest.mark.parametrize("design", ["within", "between"])
def test_assign_trials_balances_tasks_and_depends_on_seed(make_study, design):
    protocol = make_study("within", design).protocol
    plans = [assign_trials(protocol, index) for index in range(12)]
    cards = {
        condition: Counter(task for plan in plans for name, task in plan if name == condition)
        for condition in "ab"
    }
    assert cards["a"] == cards["b"]
    assert Counter(plan[0][0] for plan in plans) == {"a": 6, "b": 6}
    assert plans == [assign_trials(protocol, index) for index in range(12)]
    assert plans != [
        assign_trials(protocol.model_copy(update={"seed": 1}), index) for index in range(12)
    ]


def test_concurrent_enrolments_get_unique_ids_and_counterbalance_indices(make_study):
    directory = make_study().directory
    with ThreadPoolExecutor(6) as pool:
        enrolled = [
            participant
            for participant in pool.map(
                lambda _: Study(directory).enrol_participant(max_count=5), range(6)
            )
            if participant
        ]
    assert sorted(
        (participant.id, participant.counterbalance_index) for participant in enrolled
    ) == [(f"p00{index + 1}", index) for index in range(5)]


def test_lock_participant_rejects_second_holder(make_study):
    study = make_study()
    with study.lock_participant(participant := study.enrol_participant()):
        assert study.list_resumable_participants() == []
        with (
            pytest.raises(InputError, match="p001 is in use"),
            study.lock_participant(participant),
        ):
            pass
    assert [participant.id for participant in study.list_resumable_participants()] == ["p001"]


def test_enrolment_freezes_design_but_not_unanswered_questions(make_study):
    make_study().enrol_participant()
    assert make_study("Any remarks?", "More?").enrol_participant().id == "p002"
    with pytest.raises(InputError, match='"conditions" in the protocol has changed'):
        make_study('"rules"', '"random"').enrol_participant()
    with pytest.raises(InputError, match="cannot share"):
        make_study().enrol_participant(is_simulated=True)


def test_interrupted_participant_resumes_at_next_step(make_runner):
    runner = make_runner()
    run_next_call(runner, runner.study.enrol_participant())
    [participant] = runner.study.list_resumable_participants()
    assert participant.unrated_call.study["call"] == "p001-c1"
    participant.save_answers(True, 6, {})
    [participant] = runner.study.list_resumable_participants()
    assert (participant.unrated_call, participant.next_trial.number) == (None, 2)
    run_next_call(runner, participant, time="at 8 pm")
    participant.save_answers(True, 2, {})
    assert runner.study.list_resumable_participants() == []
    outcomes = [(call.objective_success, call.success) for call in runner.study.list_calls()]
    assert outcomes == [(True, True), (False, None)]
