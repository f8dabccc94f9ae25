"""eSpeak, called synchronously through pyttsx3's binding, with the samples kept in memory.

pyttsx3's own driver can only write to a file. It also queues the speech rate on eSpeak's thread
and then cancels that queue, so a phrase is sometimes spoken at the driver's default rate.
"""

import ctypes
from typing import Any

import numpy as np

from voicebot.audio.files import stream_array
from voicebot.audio.samples import Samples, make_silence
from voicebot.tts.system_voice import NoSystemVoiceError, select_voice

_BUFFER_MS = 1000


class EspeakEngine:
    """The eSpeak TTS engine. Its state is global, so create one instance per process."""

    def __init__(self, voice_name: str, words_per_minute: int) -> None:
        try:
            from pyttsx3.drivers import _espeak
            from pyttsx3.drivers.espeak import EspeakDriver
        except (OSError, RuntimeError) as error:
            raise NoSystemVoiceError(error) from error
        self._library = _espeak
        self._sample_rate_hz = _espeak.Initialize(_espeak.AUDIO_OUTPUT_SYNCHRONOUS, _BUFFER_MS)
        if self._sample_rate_hz <= 0:
            raise NoSystemVoiceError("eSpeak failed to initialize")
        voice = select_voice(EspeakDriver.getProperty("voices"), voice_name)
        EspeakDriver.setProperty("voice", voice.id if voice else "en")
        self._set_property, self._words_per_minute = EspeakDriver.setProperty, words_per_minute
        self._pcm = bytearray()
        _espeak.SetSynthCallback(self._append_samples)

    def synthesize(self, text: str, rate: float = 1.0) -> Samples:
        self._set_property("rate", round(self._words_per_minute * rate))
        self._pcm = bytearray()
        flags = self._library.ENDPAUSE | self._library.CHARS_UTF8
        if status := self._library.Synth(text, flags=flags):
            raise RuntimeError(f"espeak_Synth returned status {status}")
        if not self._pcm:
            return make_silence(0)
        samples = np.frombuffer(self._pcm, np.int16).astype(np.float32) / np.float32(2**15)
        return np.concatenate(list(stream_array(samples[:, None], self._sample_rate_hz)))

    def _append_samples(self, samples: Any, sample_count: int, _events: Any) -> int:
        if sample_count > 0:
            self._pcm += ctypes.string_at(samples, sample_count * ctypes.sizeof(ctypes.c_short))
        return 0  # Continue the synthesis.
