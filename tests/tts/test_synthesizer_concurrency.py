"""The synthesizer's cache, queues and pool, with fake workers that block until released."""

import queue
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from voicebot.common.errors import VoicebotError
from voicebot.tts import synthesizer as synthesizer_module
from voicebot.tts.synthesizer import Synthesizer

TIMEOUT_S = 20
GROWTH_DELAY_S = 0.01


class FakeEngine:
    """A worker that all pool threads share. It renders a text once `release_texts` names it."""

    def __init__(self):
        self.supervisor = SimpleNamespace(wait_until_ready=lambda: None, restart_count=0)
        self.started_texts = queue.SimpleQueue()
        self._release_events = defaultdict(threading.Event)
        self._lock = threading.Lock()

    def synthesize(self, text, rate):
        self.started_texts.put(text)
        assert self._get_release_event(text).wait(TIMEOUT_S)
        if text == "invalid":
            raise VoicebotError("invalid text")
        return np.ones(round(len(text) / rate), np.float32)

    def close(self):
        self.release_texts(*self._release_events)

    def release_texts(self, *texts):
        for text in texts:
            self._get_release_event(text).set()

    def wait_for_started_texts(self, text_count=1):
        return [self.started_texts.get(timeout=TIMEOUT_S) for _ in range(text_count)]

    def _get_release_event(self, text):
        with self._lock:
            return self._release_events[text]


@pytest.fixture
def engine(monkeypatch):
    engine = FakeEngine()
    monkeypatch.setattr(synthesizer_module, "SynthesisWorker", lambda _: engine)
    monkeypatch.setattr(synthesizer_module, "POOL_GROWTH_DELAY_S", GROWTH_DELAY_S)
    return engine


@pytest.fixture
def synthesizer(engine, default_settings):
    with closing(Synthesizer(default_settings.synthesis, max_worker_count=2)) as synthesizer:
        yield synthesizer


@pytest.fixture
def submit_request(synthesizer):
    """Return a function that calls `synthesize` on a thread, and returns once it is pending."""

    def submit_request(text):
        future = executor.submit(synthesizer.synthesize, text)
        wait([future], 5 * GROWTH_DELAY_S)
        while (text, 1.0) not in synthesizer._pending and not future.done():
            wait([future], GROWTH_DELAY_S)
        return future

    with ThreadPoolExecutor(8) as executor:
        yield submit_request
        synthesizer.close()


def test_synthesize_renders_concurrent_duplicates_once(engine, synthesizer, submit_request):
    futures = [submit_request("one") for _ in range(3)]
    engine.release_texts("one")
    assert len({id(future.result(TIMEOUT_S)) for future in futures}) == 1
    assert (engine.started_texts.qsize(), len(synthesizer.workers)) == (1, 1)


def test_synthesize_returns_cache_hit_while_workers_are_busy(engine, synthesizer, submit_request):
    engine.release_texts("cached")
    expected = synthesizer.synthesize("cached")
    futures = [submit_request("one"), submit_request("two")]
    engine.wait_for_started_texts(3)
    assert synthesizer.synthesize("cached") is expected
    assert not any(future.done() for future in futures)


def test_pool_grows_to_limit_and_serves_in_arrival_order(engine, synthesizer, submit_request):
    for text in ("one", "two", "three", "four"):
        submit_request(text)
    assert engine.wait_for_started_texts(2) == ["one", "two"]
    engine.release_texts("one", "three")
    assert engine.wait_for_started_texts(2) == ["three", "four"]
    assert len(synthesizer.workers) == 2


def test_prefetch_delays_request_by_at_most_one_phrase(engine, synthesizer, submit_request):
    synthesizer.prefetch(["one", "two", "three"])
    assert engine.wait_for_started_texts() == ["one"]
    submit_request("request")
    engine.release_texts("one", "request", "two")
    assert engine.wait_for_started_texts(3) == ["request", "two", "three"]
    assert len(synthesizer.workers) == 1


def test_prefetch_fills_cache_and_ignores_errors(engine, synthesizer):
    engine.release_texts("invalid", "one")
    synthesizer.prefetch(["...", "invalid", "one", "one", "last"])
    assert engine.wait_for_started_texts(3) == ["invalid", "one", "last"]
    assert len(synthesizer.synthesize("one")) == 3
    assert engine.started_texts.empty()


def test_cache_separates_speech_rates(engine, synthesizer):
    engine.release_texts("one")
    synthesizer.prefetch(["one"], 0.5)
    assert [len(synthesizer.synthesize("one", rate)) for rate in (1.0, 0.5, 1.0)] == [3, 6, 3]
    assert engine.started_texts.qsize() == 2


def test_synthesize_does_not_cache_errors(engine, synthesizer):
    engine.release_texts("invalid")
    for _ in range(2):
        with pytest.raises(VoicebotError, match="invalid text"):
            synthesizer.synthesize("invalid")
    assert engine.started_texts.qsize() == 2


def test_cache_evicts_least_recently_used_phrase(engine, synthesizer, monkeypatch):
    monkeypatch.setattr(synthesizer_module, "MAX_CACHED_PHRASES", 2)
    engine.release_texts("a", "b", "c")
    for text in "abacab":
        synthesizer.synthesize(text)
    assert engine.wait_for_started_texts(4) == list("abcb")


def test_close_fails_queued_and_later_requests(engine, synthesizer, submit_request):
    futures = [submit_request(text) for text in ("one", "two", "queued")]
    engine.wait_for_started_texts(2)
    synthesizer.close()
    for future in (futures[-1], submit_request("later")):
        assert "is closed" in str(future.exception(TIMEOUT_S))
