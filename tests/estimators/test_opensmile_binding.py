import importlib.util
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from voicebot.estimators.opensmile_binding import Is10Extractor


def test_is10_extractor_supports_non_ascii_install_path(tmp_path, monkeypatch, clips):
    expected = Is10Extractor(16_000).extract_features(clips["yes"])
    package = tmp_path / "josé"
    package.symlink_to(Path(importlib.util.find_spec("opensmile").origin).parent)
    with monkeypatch.context() as patch:
        patch.setattr(importlib.util, "find_spec", lambda _: SimpleNamespace(origin=package / "x"))
        relocated_extractor = Is10Extractor(16_000)
    assert np.array_equal(relocated_extractor.extract_features(clips["yes"]), expected)
