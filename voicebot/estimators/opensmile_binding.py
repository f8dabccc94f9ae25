"""Extraction of openSMILE's IS10 feature set through the package's C binding.

Importing `opensmile` would import pandas and add over 0.5 s to startup.
"""

import importlib.util
import os
import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np

from voicebot.audio.samples import Samples, to_pcm16
from voicebot.common.model_file import Vector

IS10_FEATURE_COUNT = 1582
_MIN_DURATION_S = 0.15  # openSMILE returns no features for much shorter input


def _encode_c_string(text: str, _encoding: str) -> bytes:
    """Encode `text` as a path. The binding's `bytes(text, "ascii")` fails on non-ASCII paths."""
    return text.encode("mbcs") if sys.platform == "win32" else os.fsencode(text)


class Is10Extractor:
    """A stateless IS10 feature extractor. The binding releases the GIL while openSMILE runs."""

    def __init__(self, rate: int) -> None:
        package = importlib.util.find_spec("opensmile")
        assert package and package.origin
        core_directory = Path(package.origin).parent / "core"
        shared_directory = core_directory / "config" / "shared"
        self._min_sample_count = int(_MIN_DURATION_S * rate)
        namespace = runpy.run_path(str(core_directory / "lib.py"), {"bytes": _encode_c_string})
        self._binding = namespace["OpenSMILE"]
        self._config_path = str(core_directory / "config" / "is09-13" / "IS10_paraling_compat.conf")
        self._options = {
            "source": str(shared_directory / "standard_external_wave_input.conf.inc"),
            "sink": str(shared_directory / "standard_external_data_output_single.conf.inc"),
            "sinkLevel": "func",
            "sampleRate": rate,
            "nBits": 16,
        }

    def extract_features(self, samples: Samples) -> Vector:
        samples = np.pad(samples, (0, max(self._min_sample_count - len(samples), 0)))
        rows: list[Any] = []
        smile = self._binding()
        smile.initialize(self._config_path, self._options, loglevel=0)
        try:
            smile.external_sink_set_callback("extsink", lambda row: rows.append(row.copy()))
            smile.external_audio_source_write_data("extsource", to_pcm16(samples))
            smile.external_audio_source_set_eoi("extsource")
            smile.run()
        finally:
            smile.free()
        return np.nan_to_num(np.asarray(rows[0], np.float32), posinf=0, neginf=0)
