from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.fakes import make_fake_models
from voicebot.audio.files import read_audio
from voicebot.common.settings import load_settings
from voicebot.runtime.bot import load_bot
from voicebot.runtime.loading import open_speech_bot

# For a long run with random seeds: pytest -m hypothesis --hypothesis-profile fuzz
_UNTIMED = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("fuzz", max_examples=5000, print_blob=True, derandomize=False, **_UNTIMED)
settings.register_profile("quick", max_examples=100, derandomize=True, **_UNTIMED)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def default_settings(tmp_path_factory):
    return load_settings(overrides={"data_dir": tmp_path_factory.mktemp("data")})


@pytest.fixture(scope="session")
def default_bot(default_settings):
    """Yield the bot with default settings, and its `SharedModels`."""
    with open_speech_bot(default_settings) as bot_and_models:
        yield bot_and_models


@pytest.fixture(scope="session")
def fake_bot(default_settings):
    """Return the bot with default settings, and `SharedModels` with fake VAD, ASR and TTS."""
    bot = load_bot(default_settings)
    return bot, make_fake_models(bot.agent)


@pytest.fixture(scope="session")
def fixed_now():
    return datetime(2027, 3, 2, 9, 0)


@pytest.fixture(scope="session")
def clips():
    return {path.stem: read_audio(path) for path in (Path(__file__).parent / "clips").iterdir()}
