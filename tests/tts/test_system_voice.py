"""pyttsx3's real Windows and macOS drivers, with mocks of the system APIs."""

import sys
import threading
from concurrent.futures import Future
from unittest.mock import MagicMock

import numpy as np
import pytest
import pyttsx3
import soundfile

from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.tts.system_voice import SystemVoiceEngine

TONE = 0.3 * np.sin(np.arange(22_050) / 10)
DAVID, HEDDA = r"Tokens\TTS_MS_EN-US_DAVID_11.0", r"Tokens\TTS_MS_DE-DE_HEDDA_11.0"


@pytest.fixture
def install_driver(monkeypatch):
    def install_mocks(name, modules):
        for module, mock in modules.items():
            monkeypatch.setitem(sys.modules, module, mock)
        monkeypatch.setattr(pyttsx3.engine, "default_engine_by_sys_platform", lambda: name)

    yield install_mocks
    for name in ("sapi5", "nsss"):
        sys.modules.pop(f"pyttsx3.drivers.{name}", None)


def synthesize_with_timeout(temporary_directory):
    """Return a synthesized phrase, using a thread so that a driver that hangs times out."""
    result = Future()

    def run_engine():
        try:
            result.set_result(
                SystemVoiceEngine("", 175, temporary_directory / "phrase").synthesize("Hello.")
            )
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run_engine, daemon=True).start()
    return result.result(10)


def install_sapi_mock(install_driver, languages):
    def make_voice_token(name, language):
        return MagicMock(Id=name, GetAttribute=lambda _: language)

    tokens = [make_voice_token(*pair) for pair in languages.items()]
    sapi = MagicMock(Voice=tokens[0], GetVoices=lambda: tokens)
    sapi.Speak.side_effect = lambda _: soundfile.write(sapi.Open.call_args[0][0], TONE, 22_050)
    comtypes = MagicMock()
    comtypes.client.CreateObject.return_value = sapi  # both the voice and the file stream
    names = ("comtypes", "comtypes.client", "comtypes.gen", "pythoncom")
    install_driver("sapi5", dict.fromkeys(names, comtypes))
    return sapi


def test_synthesize_completes_without_sapi_finished_event(install_driver, tmp_path):
    sapi = install_sapi_mock(install_driver, {HEDDA: "407", DAVID: "409"})
    assert len(synthesize_with_timeout(tmp_path)) == SAMPLE_RATE_HZ
    assert sapi.Voice.Id == DAVID
    assert not list(tmp_path.iterdir())


def test_synthesize_supports_bilingual_windows_voice(install_driver, tmp_path):
    install_sapi_mock(install_driver, {DAVID: "409;9"})
    assert len(synthesize_with_timeout(tmp_path)) == SAMPLE_RATE_HZ


def test_synthesize_raises_driver_error(install_driver, tmp_path):
    install_sapi_mock(install_driver, {DAVID: "409"}).Speak.side_effect = RuntimeError(
        "no audio device"
    )
    with pytest.raises(RuntimeError, match="no audio device"):
        synthesize_with_timeout(tmp_path)


def test_synthesize_reads_aiff_from_macos_run_loop(install_driver, tmp_path):
    class NSObject:
        alloc = classmethod(lambda cls: cls())

    cocoa, pending_callbacks = MagicMock(NSObject=NSObject), []
    cocoa.python_method = lambda method: method
    cocoa.NSURL.fileURLWithPath_ = str
    timer = cocoa.NSTimer.scheduledTimerWithTimeInterval_target_selector_userInfo_repeats_
    timer.side_effect = lambda _, driver, *__: pending_callbacks.append(
        lambda: driver.onPumpFirst_(None)
    )
    cocoa.NSRunLoop.currentRunLoop().runMode_beforeDate_ = lambda *_: (
        pending_callbacks and [pending_callbacks.pop(0)()]
    )
    voices = ["com.apple.speech.synthesis.voice.Albert", "com.apple.voice.compact.en-US.Samantha"]
    cocoa.NSSpeechSynthesizer.availableVoices = lambda: voices
    cocoa.NSSpeechSynthesizer.attributesForVoice_ = lambda name: {"VoiceIdentifier": name}
    speaker = cocoa.NSSpeechSynthesizer.alloc().initWithVoice_()

    def start_speaking(_text, file):
        driver = speaker.setDelegate_.call_args[0][0]
        pending_callbacks.append(lambda: soundfile.write(file, TONE, 22_050, format="AIFF"))
        pending_callbacks.append(lambda: driver.speechSynthesizer_didFinishSpeaking_(speaker, True))

    speaker.startSpeakingString_toURL_ = start_speaking
    cocoa.PyObjCAppHelperRunLoopStopper = type(
        "Stopper",
        (),
        dict.fromkeys(
            ["alloc", "addRunLoopStopper_toRunLoop_", "removeRunLoopStopperFromRunLoop_"],
            MagicMock(),
        ),
    )
    names = ("objc", "AppKit", "Foundation", "PyObjCTools", "PyObjCTools.AppHelper")
    install_driver("nsss", dict.fromkeys(names, cocoa))
    assert len(synthesize_with_timeout(tmp_path)) == SAMPLE_RATE_HZ
    speaker.setVoice_.assert_called_with(voices[1])
