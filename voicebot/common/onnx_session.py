"""The factory for ONNX Runtime inference sessions."""

from pathlib import Path

import onnxruntime

_LOG_SEVERITY_FATAL = 4


def create_onnx_session(
    model: Path | str | bytes,
    *,
    optimize_graph: bool = True,
    use_memory_pattern: bool = True,
    use_memory_arena: bool = True,
) -> onnxruntime.InferenceSession:
    """Return a single-threaded CPU session for `model`, a file path or a serialized graph.

    Several threads may run the session at once. An invalid `model` raises one of ONNX Runtime's
    errors, whose only common base class is `Exception`.

    Args:
        optimize_graph: False shortens the loading of a graph that is already optimized.
        use_memory_pattern: False suits a graph whose input shapes differ between runs.
        use_memory_arena: False releases memory after each run.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_SEVERITY_FATAL  # A cancelled run is logged as an error.
    options.enable_mem_pattern = use_memory_pattern
    options.enable_cpu_mem_arena = use_memory_arena
    if not optimize_graph:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
