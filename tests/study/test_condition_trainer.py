import json

from tests.study.helpers import run_next_call
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.study.deletion import delete_participant

LEARNING_CONDITION = 'learning = true\nreward = "{}"'


def test_conditions_train_separately_and_success_reward_excludes_disputed_calls(make_runner):
    runner = make_runner(
        *(
            'policy = "rules"',
            LEARNING_CONDITION.format("ts"),
            'policy = "rules"',
            LEARNING_CONDITION.format("iq"),
        ),
        *(
            "[[conditions]]",
            '[settings]\n"learning.check_calls" = 10\n"learning.rate" = 1e-7\n[[conditions]]',
        ),
    )
    study = runner.study
    for time in ("at 8 pm", "at 5 pm"):  # Both report success; only the second succeeds.
        participant = study.enrol_participant()
        while participant.next_trial:
            run_next_call(runner, participant, time=time)
            participant.save_answers(True, 5, {})
        runner.train_policies()
    runner.train_policies()

    ledgers = [
        json.loads((study.learning_directory / name / "calls.json").read_text())["calls"]
        for name in "ab"
    ]
    assert [list(ledger.values()) for ledger in ledgers] == [
        ["left out", "checkpoint 1"],
        ["checkpoint 1", "checkpoint 2"],
    ]
    affected_checkpoints = [
        CheckpointStore(study.learning_directory / "b").get_path(number).resolve()
        for number in (1, 2)
    ]
    assert delete_participant(study, "p001", []).policies == affected_checkpoints
