import subprocess
import sys

import pytest

from voicebot.common.errors import InputError
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import load_policy
from voicebot.policy import hcn
from voicebot.simulation.calls import generate_scenarios, make_batch_policy
from voicebot.simulation.profiles import HELD_OUT_PROFILES
from voicebot.training.policy.conversion import convert_to_policy, create_network

RUN_COMMAND_AND_LIST_MODULES = """
import sys
from voicebot.cli.app import app
app(sys.argv[1:], standalone_mode=False)
print("imported:", sorted({"torch", "sklearn"} & sys.modules.keys()))
"""


def test_decide_batch_matches_decide(simulator):
    policy = convert_to_policy(create_network(FEATURE_SPACE, 3), FEATURE_SPACE)
    policy = policy.with_exploration("seed")
    scenarios = generate_scenarios(8, HELD_OUT_PROFILES, [0.3], "batch")
    batched_actions, single_actions = (
        [[turn.action for turn in call.turns] for call in simulator.run(scenarios, decide)]
        for decide in (policy.decide_batch, make_batch_policy(policy))
    )
    assert batched_actions == single_actions


def test_load_policy_reports_damaged_graph(tmp_path, monkeypatch):
    (tmp_path / "hcn.onnx").write_bytes(hcn.GRAPH_PATH.read_bytes()[:100])
    monkeypatch.setattr(hcn, "GRAPH_PATH", tmp_path / "hcn.onnx")
    hcn._load_graph.cache_clear()
    with pytest.raises(InputError, match=r"hcn\.onnx is missing or damaged"):
        load_policy("hcn")


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--learn"], ["--policy", "rules"]])
def test_chat_runs_turn_without_importing_torch(tmp_path, options):
    arguments = ["chat", "--json", "--data-dir", tmp_path, *options]
    process = subprocess.run(
        [sys.executable, "-c", RUN_COMMAND_AND_LIST_MODULES, *arguments],
        input="from Oakland\n",
        capture_output=True,
        text=True,
        check=True,
    )
    assert '"turn": 1' in process.stdout
    assert process.stdout.endswith("imported: []\n")
