import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from voicebot.cli.app import app
from voicebot.common.onnx_session import create_onnx_session
from voicebot.policy.hcn import GRAPH_PATH
from voicebot.training.policy.network import HcnNetwork


@pytest.fixture(scope="module", params=["bundled", "exported"])
def graph(request, tmp_path_factory):
    if request.param == "bundled":
        return create_onnx_session(GRAPH_PATH)
    data_dir = tmp_path_factory.mktemp("data")
    arguments = ["train", "policy-graph", "--data-dir", str(data_dir)]
    CliRunner().invoke(app, arguments, catch_exceptions=False)
    return create_onnx_session(data_dir / "models" / GRAPH_PATH.name)


@pytest.mark.parametrize(
    ("call_count", "input_count", "word_count", "style_indices"),
    [(1, 185, 72, [0, 1, 2] * 10), (5, 12, 3, [0, 0]), (3, 40, 30, [3, 1, 0, 2, 1])],
)
@torch.no_grad()
def test_graph_matches_torch_network(graph, call_count, input_count, word_count, style_indices):
    torch.manual_seed(0)
    network = HcnNetwork(input_count, word_count, style_indices)
    network.visible[::4] = 0
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    inputs = torch.rand(call_count, 3, input_count).round()
    inputs[:, 1, :word_count] = 0
    allowed = torch.rand(call_count, 3, len(style_indices)) < 0.6
    allowed[..., 0] = True
    expected_log_probabilities, expected_values, _ = network(inputs, allowed)
    hidden = cell = np.zeros((call_count, network.lstm.hidden_size), np.float32)
    for turn in ([0], [1], [2]):
        feed = {"inputs": inputs[:, turn].numpy(), "allowed": allowed[:, turn].numpy()}
        log_probabilities, values, hidden, cell = graph.run(
            None, {**feed, "hidden": hidden, "cell": cell, **weights}
        )
        expected = expected_log_probabilities[:, turn].numpy()
        np.testing.assert_allclose(log_probabilities, expected, rtol=1e-5, atol=1e-5)
        np.testing.assert_allclose(values, expected_values[:, turn].numpy(), atol=1e-4)
