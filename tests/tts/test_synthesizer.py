import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from voicebot.asr.loading import load_recognition_model
from voicebot.audio.samples import SAMPLE_RATE_HZ, make_silence
from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.settings import load_settings
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.tts import synthesizer as synthesizer_module
from voicebot.tts.synthesizer import Synthesizer

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="eSpeak is the system engine only on Linux"
)


def open_synthesizer(**overrides):
    return closing(Synthesizer(load_settings().synthesis.model_copy(update=overrides)))


@pytest.mark.slow
def test_piper_output_is_recognized(default_settings):
    with open_synthesizer(engine="piper") as piper:
        samples = piper.synthesize("Where are you going?")
    recognizer = load_recognition_model(default_settings.recognition).create_stream()
    parser = NluParser(Gazetteer([Stop("A", "Oakland")]), [])
    recognizer.begin(build_biasing_context(parser, "origin"))
    recognizer.hear(make_silence(300))
    recognizer.hear(samples)
    assert "are you going" in recognizer.result().text.lower()


@pytest.mark.parametrize("engine", ["pyttsx3", pytest.param("piper", marks=pytest.mark.slow)])
def test_synthesize_lengthens_speech_at_lower_rate(engine):
    text = "Take the Red Line train toward the airport."
    with open_synthesizer(engine=engine) as synthesizer:
        slow, normal = (len(synthesizer.synthesize(text, rate)) for rate in (0.7, 1.0))
    assert 1.15 < slow / normal < 1.7


@linux_only
def test_synthesize_applies_rate_while_espeak_thread_is_busy(tmp_path):
    """Check that the rate survives the queue cancellation in pyttsx3's driver.

    The driver cancels eSpeak's queue if `IsPlaying` is true. The script forces that race by
    deferring each queued setting until the next `Synth`.
    """
    (tmp_path / "sitecustomize.py").write_text("""
from pyttsx3.drivers import _espeak
initialize, set_parameter, synthesize = _espeak.Initialize, _espeak.SetParameter, _espeak.Synth
queued, modes = [], []
_espeak.Initialize = lambda mode, *args: modes.append(mode) or initialize(mode, *args)
def queue_parameter(*args):
    is_synchronous = modes == [_espeak.AUDIO_OUTPUT_SYNCHRONOUS]
    return set_parameter(*args) if is_synchronous else queued.append(args)
def drain_and_synthesize(*args, **kwargs):
    while queued:
        set_parameter(*queued.pop(0))
    return synthesize(*args, **kwargs)
_espeak.SetParameter, _espeak.Synth = queue_parameter, drain_and_synthesize
_espeak.IsPlaying, _espeak.Cancel = lambda: bool(queued), queued.clear
""")
    sample_counts = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
        for words_per_minute in (120, 240):
            with open_synthesizer(words_per_minute=words_per_minute) as synthesizer:
                samples = synthesizer.synthesize("Where are you leaving from?")
            sample_counts[words_per_minute] = len(samples)
    assert sample_counts[120] / sample_counts[240] == pytest.approx(2, rel=0.15)


def test_synthesize_trims_silence_and_ignores_markup():
    with open_synthesizer() as synthesizer:
        assert abs(synthesizer.synthesize("Hello.")[0]) > 0.01
        with_markup, without_markup = (
            synthesizer.synthesize("<b> [[slnc 9000]]"),
            synthesizer.synthesize("b slnc 9000"),
        )
    assert len(with_markup) == pytest.approx(len(without_markup), rel=0.1)


@pytest.mark.parametrize("signal_number", [signal.SIGSTOP, signal.SIGKILL])
def test_synthesize_restarts_stopped_or_killed_worker(monkeypatch, signal_number):
    monkeypatch.setattr(synthesizer_module, "PHRASE_TIMEOUT_S", 0.5)
    with open_synthesizer() as synthesizer:
        synthesizer.synthesize("One.")
        synthesizer.workers[0].supervisor.process.send_signal(signal_number)
        assert len(synthesizer.synthesize("Where are you going?")) > SAMPLE_RATE_HZ / 2
        assert synthesizer.restart_count == 1


def test_synthesize_reports_unknown_voice():
    with (
        open_synthesizer(pyttsx3_voice="Caruso") as synthesizer,
        pytest.raises(InputError, match="Caruso"),
    ):
        synthesizer.synthesize("Hello.")


def test_synthesize_raises_after_start_timeout(monkeypatch):
    monkeypatch.setattr(synthesizer_module, "START_TIMEOUT_S", 0.001)
    with open_synthesizer() as synthesizer, pytest.raises(VoicebotError, match="did not respond"):
        synthesizer.synthesize("Hello.")


def test_synthesize_reports_engine_exception():
    with (
        open_synthesizer() as synthesizer,
        pytest.raises(VoicebotError, match="failed twice: UnicodeEncodeError"),
    ):
        synthesizer.synthesize("Hello \ud800.")


@linux_only
def test_synthesize_creates_no_temporary_file(monkeypatch, tmp_path):
    monkeypatch.setattr(synthesizer_module.tempfile, "tempdir", str(tmp_path))
    os.utime(tmp_path, (0, 0))  # Creating or deleting an entry would update the mtime.
    with open_synthesizer() as synthesizer:
        assert (
            len(synthesizer.synthesize("I don't know a place called Elm Street.")) > SAMPLE_RATE_HZ
        )
    assert tmp_path.stat().st_mtime == 0


def test_worker_survives_empty_text_and_sigint():
    with open_synthesizer() as synthesizer:
        assert [len(synthesizer.synthesize(text)) for text in ("", " ", "[…]")] == [0, 0, 0]
        synthesizer.synthesize("One.")
        synthesizer.workers[0].supervisor.process.send_signal(signal.SIGINT)
        assert synthesizer.synthesize("Two.").any()
        assert synthesizer.restart_count == 0


@pytest.mark.parametrize("statement", ["", "assert synthesizer.synthesize('Hello.').any()"])
def test_synthesizer_leaves_no_files_after_abrupt_exit(tmp_path, statement):
    (script := tmp_path / "script.py").write_text(f"""
import os
from voicebot.common.settings import load_settings
from voicebot.tts.synthesizer import Synthesizer
synthesizer = Synthesizer(load_settings().synthesis)
{statement}
os._exit(0)
""")
    (temporary_directory := tmp_path / "tmp").mkdir()
    subprocess.run(
        [sys.executable, script], env=os.environ | {"TMPDIR": temporary_directory}, check=True
    )
    assert not list(temporary_directory.iterdir())


def test_synthesize_returns_matching_audio_to_concurrent_callers(monkeypatch):
    monkeypatch.setattr(synthesizer_module, "POOL_GROWTH_DELAY_S", 0.001)
    texts = ["Oakland " * word_count for word_count in range(1, 9)]
    with open_synthesizer() as synthesizer, ThreadPoolExecutor(len(texts)) as executor:
        sample_counts = list(map(len, executor.map(synthesizer.synthesize, texts)))
    assert sample_counts == sorted(set(sample_counts))
    assert all(worker.supervisor.process.poll() is not None for worker in synthesizer.workers)
