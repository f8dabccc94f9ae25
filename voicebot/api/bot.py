"""The `Voicebot` class, which takes text or audio and returns turns."""

import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from voicebot.api.audio import Audio, open_audio_streams
from voicebot.api.plugins import (
    PolicyFunction,
    TranscribeFunction,
    adapt_policy,
    adapt_recognizer,
    adapt_reward,
    make_argument_error,
)
from voicebot.asr.recognition import Recognizer
from voicebot.audio.samples import Samples
from voicebot.common.atomic import back_up_file, check_writable
from voicebot.common.errors import InputError, VoicebotError
from voicebot.common.settings import Settings, load_settings
from voicebot.dialog.agent import make_text_utterance
from voicebot.dialog.decision import Policy
from voicebot.domains.bus.turn import BusTurn
from voicebot.policy.files import save_policy
from voicebot.policy.rewards import Reward
from voicebot.runtime.bot import load_bot
from voicebot.runtime.loading import load_shared_models
from voicebot.runtime.realtime import attach_realtime
from voicebot.session.dialog_session import DialogSession
from voicebot.session.events import Event, PolicyUpdated, TurnCommitted, WarningEvent
from voicebot.tts.synthesizer import Synthesizer

if TYPE_CHECKING:
    from voicebot.session.models import SharedModels
    from voicebot.training.policy.online.learner import OnlineLearner
    from voicebot.transports.offline_runner import OfflineSessionRunner

FilePath = str | PathLike[str]


class Voicebot:
    """A session of consecutive calls. It is not thread-safe, and opens no audio device.

    Args:
        feed: A GTFS zip or directory. By default, the one selected with `voicebot feed use`.
        now: A fixed time, in the feed's zone if it is naive. By default, the current time.
        realtime: GTFS-Realtime files or URLs, as for --realtime. Their age is judged by `now`.
        config: The path of a TOML settings file.
        settings: Settings by dotted key, such as {"timetable.max_walk_m": 200}.
        policy: A name or file as for --policy, a function, or an object with `decide`.
        recognizer: A name as for --asr, a function from samples to text, or a `Recognizer`.
        learn_from: A reward or its name, to update the policy after each call, as --learn does.

    Attributes:
        turns: The turns of the current call, including its greeting if it had one.
        updates: One policy update per finished call, with `learn_from`.
    """

    def __init__(
        self,
        *,
        feed: FilePath | None = None,
        now: datetime | None = None,
        realtime: FilePath | Sequence[FilePath] | None = None,
        config: FilePath | None = None,
        settings: Mapping[str, Any] | None = None,
        policy: FilePath | Policy | PolicyFunction | None = None,
        recognizer: str | Recognizer | TranscribeFunction | None = None,
        learn_from: str | Reward | None = None,
    ) -> None:
        if not isinstance(now, datetime | None):
            raise make_argument_error("now", "a datetime", now)
        if not isinstance(settings, Mapping | None):
            raise make_argument_error("settings", "a dict with dotted keys", settings)
        overrides = {str(key): value for key, value in (settings or {}).items()}
        if feed is not None:
            overrides["timetable.feed"] = _parse_path_argument("feed", feed)
        if realtime is not None:
            overrides["realtime.sources"] = realtime or ""
        if isinstance(policy, str | PathLike):
            overrides["models.policy"], policy = fspath(policy), None
        if isinstance(recognizer, str):
            overrides["recognition.engine"], recognizer = recognizer, None
        resolved_settings = load_settings(
            None if config is None else _parse_path_argument("config", config), overrides
        )
        user_policy = None if policy is None else adapt_policy(policy)
        self._recognition_model = None if recognizer is None else adapt_recognizer(recognizer)

        self.turns: list[BusTurn] = []
        self.updates: list[PolicyUpdated] = []
        self._learner: OnlineLearner | None = None
        self._models: SharedModels | None = None
        self._turn_sink: list[BusTurn] | None = None  # collects the turns of `send_audio`
        self._offline_runner: OfflineSessionRunner | None = None
        self._is_closed = False
        with ExitStack() as stack:
            if learn_from is not None:
                if user_policy:
                    raise InputError(
                        "`learn_from` requires an HCN policy. Omit `policy`, or pass a policy file."
                    )
                self._learner = stack.enter_context(
                    _create_learner(resolved_settings, adapt_reward(learn_from))
                )
                self._learner.listener = self._handle_event
            self._bot = load_bot(
                resolved_settings, self._learner or user_policy, bool(self._learner)
            )
            if now and now.tzinfo:
                now = now.astimezone(self._bot.timetable.zone).replace(tzinfo=None)
            self._clock = self._bot.make_clock(now)
            self._bot = stack.enter_context(attach_realtime(self._bot, self._clock, _issue_warning))
            self._exit_stack = stack.pop_all()
        self._dialog: DialogSession[BusTurn] = DialogSession(
            self._bot.agent, self._clock, self._handle_event
        )
        self._dialog.start_call()

    def send_text(self, text: str) -> BusTurn:
        """Return the turn for `text`. Empty text is no-input. After a goodbye, a call starts."""
        self._check_open()
        if not isinstance(text, str):
            raise make_argument_error("text", "a string", text)
        return self._dialog.process_utterance(make_text_utterance(text, self._dialog.call))

    def send_audio(self, audio: Audio, rate: float | None = None) -> list[BusTurn]:
        """Return the turns for a file, each file of a directory, or an array at `rate` Hz.

        Endpointing may split the audio into several turns. The first use loads the speech models.
        """
        self._check_open()
        turns: list[BusTurn] = []
        self._turn_sink = turns
        try:
            for stream in open_audio_streams(audio, rate):
                self._process_audio_stream(stream)
        finally:
            self._turn_sink = None
        return turns

    def new_call(self) -> BusTurn:
        """End the current call, and return the next call's greeting."""
        self._check_open()
        return self._dialog.start_call()

    def train_policy(self, reward: str | Reward, out: FilePath, calls: int = 10_000) -> None:
        """Train a new network on simulated calls, and save it as `out`.

        An existing `out` is first copied to a numbered backup. This bot keeps its own policy.
        """
        from voicebot.simulation.calls import Simulator
        from voicebot.training.policy.recipes import train_hcn

        if not isinstance(calls, int) or calls < 1:
            raise make_argument_error("calls", "a positive integer", calls)
        check_writable(path := _parse_path_argument("out", out))
        simulator = Simulator(self._bot.agent, self._bot.planner, self._clock().date())
        seed = self._bot.settings.seed
        policy = train_hcn(simulator, adapt_reward(reward), calls, seed, lambda steps, _: steps)
        back_up_file(path)
        save_policy(policy, path, simulated_calls=calls, seed=seed)

    def close(self) -> None:
        """Stop the worker processes. `turns` remains readable."""
        self._is_closed, self._models, self._offline_runner = True, None, None
        self._exit_stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: Any) -> None:
        # After an exception, the learner discards the unfinished call.
        self._exit_stack.__exit__(*exception_info)
        self.close()

    def _check_open(self) -> None:
        if self._is_closed:
            raise VoicebotError("This Voicebot is closed. Create a new one.")

    def _process_audio_stream(self, blocks: Iterator[Samples]) -> None:
        # An exception leaves the runner in mid-utterance, so it is reused only after a success.
        runner, self._offline_runner = self._offline_runner or self._create_offline_runner(), None
        runner.play_utterance(blocks)
        self._offline_runner = runner

    def _create_offline_runner(self) -> "OfflineSessionRunner":
        from voicebot.transports.offline_runner import OfflineSessionRunner

        settings = self._bot.settings
        if self._models is None:
            synthesizer = Synthesizer(settings.synthesis)
            # Notebooks discard bots without closing them.
            self._exit_stack.callback(weakref.finalize(self, synthesizer.close))
            self._models = load_shared_models(self._bot, synthesizer, self._recognition_model)
        return OfflineSessionRunner(settings, self._models, self._clock, dialog=self._dialog)

    def _handle_event(self, event: Event) -> None:
        match event:
            case TurnCommitted(turn):
                if self.turns and self.turns[-1].call != turn.call:
                    self.turns = []
                self.turns.append(turn)
                if self._turn_sink is not None:
                    self._turn_sink.append(turn)
            case PolicyUpdated():
                self.updates.append(event)
            case WarningEvent(message):
                _issue_warning(message)
        if self._learner:
            self._learner(event)


def _issue_warning(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=1)


def _create_learner(settings: Settings, reward: Reward) -> "OnlineLearner":
    from voicebot.training.policy.online.learner import OnlineLearner

    return OnlineLearner(settings, is_live=False, reward=reward)


def _parse_path_argument(name: str, value: object) -> Path:
    if not isinstance(value, str | PathLike) or value == "":
        raise make_argument_error(name, "a path", value)
    return Path(value).expanduser()
