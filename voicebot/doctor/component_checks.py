"""Checks of data files and models. Imports are local, so an import error fails only one check."""

import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, make_silence
from voicebot.common.model_cache import get_model_directory
from voicebot.common.settings import RecognitionSettings, Settings
from voicebot.doctor.result import (
    CheckResult,
    make_failure_result,
    make_ok_result,
    make_warning_result,
)

if TYPE_CHECKING:
    from voicebot.domains.bus.nlu.parser import NluParser
    from voicebot.transit.timetable import Timetable

_TEST_PROMPT = "Where are you leaving from, and when do you want to travel?"
_MIN_FREE_MB = 200
_EXPIRY_WARNING_DAYS = 7
_MAX_LISTED_WORDS = 12
_REALTIME_REMEDY = "Check the source and its key, the clock, and that the timetable is current."
_UPDATE_FEED_REMEDY = "Get the agency's current GTFS zip, and run `voicebot feed add` on it."


class ComponentChecks:
    """Component checks that share loaded objects with the checks that follow them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._nlu_parser: NluParser | None = None
        self._timetable: Timetable | None = None
        self.synthesized_audio: Samples | None = None

    def check_data_directory(self) -> CheckResult:
        directory = self._settings.data_dir
        try:
            directory.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=directory, buffering=0) as probe:
                probe.write(b"probe")
        except OSError as error:
            cause = f"Cannot write to {directory}: {error.strerror}."
            return make_failure_result(cause, "Pass another --data-dir.")
        free_mb = shutil.disk_usage(directory).free // 10**6
        if free_mb < _MIN_FREE_MB:
            return make_warning_result(
                f"{directory} has only {free_mb} MB free.", "Free disk space, or pass --data-dir."
            )
        return make_ok_result(f"{directory}, {free_mb / 1000:.1f} GB free")

    def check_timetable(self, get_time: Callable[["Timetable"], datetime]) -> CheckResult:
        from voicebot.domains.bus.nlu.parser import NluParser
        from voicebot.transit.feeds import open_gazetteer, open_timetable

        timetable = open_timetable(self._settings.timetable, self._settings.data_dir)
        self._timetable = timetable
        gazetteer = open_gazetteer(timetable, self._settings.data_dir)
        self._nlu_parser = NluParser(gazetteer, timetable.routes)
        name, (first_date, last_date) = timetable.name, timetable.calendar.date_range
        today = get_time(timetable).date()
        if today > last_date:
            return make_failure_result(f"{name} expired after {last_date}.", _UPDATE_FEED_REMEDY)
        if today < first_date:
            return make_failure_result(
                f"{name} has no service before {first_date}.", _UPDATE_FEED_REMEDY
            )
        if (last_date - today).days < _EXPIRY_WARNING_DAYS:
            return make_warning_result(f"{name} runs only until {last_date}.", _UPDATE_FEED_REMEDY)
        if timetable.skipped_summary:
            skipped_kinds = "; ".join(timetable.skipped_summary)
            return make_warning_result(
                f"{name} has {skipped_kinds}.", "Run `voicebot feed check` for examples."
            )
        validity = "synthetic times" if timetable.is_synthetic else f"until {last_date}"
        counts = f"{len(timetable.stops):,} stops, {len(timetable.routes):,} routes"
        return make_ok_result(f"{name}: {counts}, {validity}")

    def check_realtime(self, get_time: Callable[["Timetable"], datetime]) -> CheckResult | None:
        """Read the real-time sources once. Return None if none is configured."""
        from voicebot.runtime.realtime import find_realtime_sources, open_poller
        from voicebot.transit.network import TransitNetwork
        from voicebot.transit.routing.planner import Planner

        settings, timetable = self._settings, self._timetable
        if timetable is None or not find_realtime_sources(settings):
            return None
        schedule = TransitNetwork(timetable, Planner(timetable, settings.timetable))
        now, timeout_s = get_time(timetable), 2 * settings.realtime.timeout_s
        with open_poller(settings, schedule, lambda: now, timeout_s) as poller:
            assert poller
            if problems := poller.list_problems():
                return make_warning_result(" ".join(problems), _REALTIME_REMEDY)
            snapshot = poller.get_snapshot(now)
        return make_ok_result(
            f"{snapshot.matched_count:,} of {snapshot.update_count:,} trip updates match; "
            f"alerts: {len(snapshot.network.alerts):,}"
        )

    def check_prompts(self) -> CheckResult:
        from voicebot.domains.bus.prompts import load_prompts

        load_prompts(self._settings.prompts)
        return _make_loaded_result(self._settings.prompts)

    def check_synthesizer(self) -> CheckResult:
        from voicebot.tts.synthesizer import Synthesizer

        engine = self._settings.synthesis.engine
        with closing(Synthesizer(self._settings.synthesis)) as synthesizer:
            synthesizer.synthesize("Hello.")
            start = time.perf_counter()
            speech = synthesizer.synthesize(_TEST_PROMPT)
            elapsed = _format_elapsed_time(start)
        if not speech.any():
            return make_failure_result(
                f"{engine} synthesized only silence.", "Select another voice, or pass --tts."
            )
        self.synthesized_audio = speech
        return make_ok_result(
            f"{engine} synthesized {len(speech) / SAMPLE_RATE_HZ:.1f} s of speech in {elapsed}"
        )

    def check_recognizer(self) -> CheckResult:
        from voicebot.asr.loading import load_recognition_model
        from voicebot.domains.bus.biasing import build_biasing_context

        settings = self._settings.recognition
        if not _is_downloaded(settings):
            return _make_missing_model_result(settings.engine)
        model = load_recognition_model(settings)
        if self._nlu_parser and settings.engine == "vosk":
            from voicebot.asr.vosk.recognizer import VoskRecognitionModel

            assert isinstance(model, VoskRecognitionModel)
            grammar = build_biasing_context(self._nlu_parser, None).grammar()
            return _check_vocabulary(model.find_unknown_words(grammar))
        if self._nlu_parser is None or self.synthesized_audio is None:
            return make_ok_result(f"{settings.engine} loads")
        recognizer = model.create_stream()
        recognizer.begin(build_biasing_context(self._nlu_parser, None))
        start = time.perf_counter()
        for samples in (make_silence(300), self.synthesized_audio):
            recognizer.hear(samples)
        if not (text := recognizer.result().text):
            remedy = f"Delete its directory in {get_model_directory()} to rebuild the model."
            return make_failure_result(
                f"{settings.engine} recognized no words in the test prompt.", remedy
            )
        return make_ok_result(
            f'{settings.engine} recognized "{text}" in {_format_elapsed_time(start)}'
        )

    def check_sentiment_detector(self) -> CheckResult:
        from voicebot.asr.moonshine.model import get_graph_path
        from voicebot.estimators.acoustic_features import AcousticFeatureExtractor
        from voicebot.estimators.sentiment import SentimentDetector

        SentimentDetector.load(self._settings.models.sentiment)
        if not get_graph_path("early").is_file():
            return _make_missing_model_result("voice")
        AcousticFeatureExtractor().extract_features(
            make_silence(1000) if self.synthesized_audio is None else self.synthesized_audio
        )
        return _make_loaded_result(self._settings.models.sentiment)

    def check_iq_estimator(self) -> CheckResult:
        from voicebot.estimators.iq import IqEstimator

        IqEstimator.load(self._settings.models.iq)
        return _make_loaded_result(self._settings.models.iq)

    def check_policy(self) -> CheckResult:
        from voicebot.domains.bus.policies import load_policy

        load_policy(self._settings.models.policy)
        return _make_loaded_result(self._settings.models.policy)


def _make_loaded_result(model_path: Path | str | None) -> CheckResult:
    return make_ok_result(str(model_path or "bundled"))


def _format_elapsed_time(start: float) -> str:
    return f"{(time.perf_counter() - start) * 1000:.0f} ms"


def _is_downloaded(settings: RecognitionSettings) -> bool:
    if settings.engine == "vosk":
        from voicebot.asr.vosk.models import get_cached_model_directory

        directory = get_cached_model_directory(settings.vosk_model)
        return directory is None or directory.is_dir()
    from voicebot.asr.moonshine.model import get_graph_path

    return get_graph_path("decoder").is_file()


def _make_missing_model_result(model: str) -> CheckResult:
    remedy = "The first call downloads it, and needs network access."
    return make_warning_result(f"The {model} model is not in {get_model_directory()} yet.", remedy)


def _check_vocabulary(unknown_words: list[str]) -> CheckResult:
    if not unknown_words:
        return make_ok_result("the vosk vocabulary covers the grammar")
    word_list = ", ".join(
        unknown_words[:_MAX_LISTED_WORDS] + ["…"] * (len(unknown_words) > _MAX_LISTED_WORDS)
    )
    return make_warning_result(
        f"{len(unknown_words)} grammar words are out of the vosk vocabulary: {word_list}",
        "Add aliases for these names to a places file, or pass --asr moonshine.",
    )
