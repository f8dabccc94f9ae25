from contextlib import closing

import pytest

from tests.study.helpers import PROTOCOL
from voicebot.common.settings import load_settings
from voicebot.runtime.model_cache import ModelCache
from voicebot.study.directory import Study
from voicebot.study.runner import StudyRunner


@pytest.fixture(scope="session")
def model_cache():
    with closing(ModelCache()) as model_cache:
        yield model_cache


@pytest.fixture(scope="session")
def settings(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("data")
    return load_settings(None, {"data_dir": data_dir, "models.policy": "rules"})


@pytest.fixture
def make_study(tmp_path):
    def create_study(*replacements):
        """Write PROTOCOL with the alternating old and new `replacements`, and open the study."""
        text = PROTOCOL
        for old, new in zip(replacements[::2], replacements[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        (tmp_path / "study").mkdir(exist_ok=True)
        (tmp_path / "study" / "protocol.toml").write_text(text, encoding="utf-8")
        return Study(tmp_path / "study")

    return create_study


@pytest.fixture
def make_runner(make_study, model_cache, settings):
    return lambda *replacements: StudyRunner(
        make_study(*replacements), model_cache, None, {"data_dir": settings.data_dir}
    )
