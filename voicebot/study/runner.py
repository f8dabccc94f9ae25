"""Preparation and recording of a study's trials, for human and simulated participants."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voicebot.common.errors import VoicebotError
from voicebot.common.private_files import Json
from voicebot.domains.bus.policies import POLICY_NAMES, load_policy
from voicebot.recording.provenance import build_provenance
from voicebot.recording.recorder import Recorder
from voicebot.runtime.bot import Bot
from voicebot.runtime.model_cache import ModelCache
from voicebot.session.call_session import SessionOptions
from voicebot.session.clock import Clock
from voicebot.session.events import Listener
from voicebot.session.models import SharedModels
from voicebot.study import condition_versions, question_versions
from voicebot.study.cards import TaskCard
from voicebot.study.condition_trainer import ConditionTrainer
from voicebot.study.directory import Study
from voicebot.study.participant import Participant, Trial
from voicebot.study.protocol import Condition


@dataclass(frozen=True)
class TrialContext:
    """The participant, condition, task card and models of one trial's call."""

    study: Study
    participant: Participant
    trial: Trial
    call_number: int  # 1-based among the participant's calls, including interrupted ones
    condition: Condition
    card: TaskCard
    bot: Bot
    models: SharedModels
    definition: Json  # the condition and the questions, as the call's header stores them

    @property
    def clock(self) -> Clock:
        return self.bot.make_clock(self.card.task.now)

    @property
    def call_id(self) -> str:
        return f"{self.participant.id}-c{self.call_number}"

    def build_session_options(self, recorder: Recorder) -> SessionOptions:
        """Return the options of a session that records this trial's call with `recorder`."""
        previous_call = self.bot.agent.start_call(self.call_number - 1)[0]
        return SessionOptions(recorder.enqueue_trace, self.condition.wizard, previous_call)

    @contextmanager
    def record_call(self, listener: Listener) -> Iterator[Recorder]:
        """Yield the recorder for `build_session_options`. Raise VoicebotError if it fails."""
        study_header = {
            "study": self.study.protocol.id,
            "participant": self.participant.id,
            "simulated": self.participant.is_simulated,
            "call": self.call_id,
            "step": self.trial.number,
            **self.definition,
            "task": self.card.task.model_dump(mode="json"),
            "trip": self.card.trip.to_json(),
        }
        recorder = Recorder(self.bot, self.participant.directory, listener, study_header)
        try:
            yield recorder
        finally:
            recorder.close()
        if recorder.error_message:
            raise VoicebotError(recorder.error_message)


class StudyRunner:
    def __init__(
        self,
        study: Study,
        model_cache: ModelCache,
        config: Path | None,
        overrides: dict[str, Any],
        split_versions: bool = False,
    ) -> None:
        """Build each condition's settings and trainer.

        `split_versions` allows conditions and questions to differ from the recorded calls.
        """
        self.study = study
        self.settings = {
            condition.name: study.protocol.build_condition_settings(
                condition, study.directory, config, overrides
            )
            for condition in study.protocol.conditions
        }
        self._model_cache = model_cache
        self._split_versions = split_versions
        self._trainers = {
            condition.name: ConditionTrainer(study, condition, self.settings[condition.name])
            for condition in study.protocol.conditions
            if condition.learning
        }

    def validate_study(self) -> None:
        """Load every condition and task card, to detect errors before a participant starts."""
        self.study.check_protocol_unchanged()
        for condition in self.study.protocol.conditions:
            # Before `_load_bot`, where a learning condition would reject a new initial policy.
            initial_bot, _ = self._model_cache.get_bot(self.settings[condition.name])
            self._check_versions(initial_bot, self._build_definition(condition, initial_bot))
            bot, _ = self._load_bot(condition, "")
            for task in self.study.protocol.tasks:
                TaskCard.from_task(task, bot)

    def prepare_trial(self, participant: Participant, trial: Trial) -> TrialContext:
        condition = self.study.protocol.get_condition(trial.condition)
        previous_numbers = [call.header["start"]["call"] for call in participant.list_calls()]
        call_number = max(previous_numbers, default=0) + 1
        bot, models = self._load_bot(condition, f"{participant.id}/{call_number}")
        card = TaskCard.from_task(trial.task, bot)
        definition = self._build_definition(condition, bot)
        self._check_versions(bot, definition)  # A file may also change during a session.
        return TrialContext(
            self.study, participant, trial, call_number, condition, card, bot, models, definition
        )

    def train_policies(self) -> None:
        """Train each learning condition's policy on its pending rated calls."""
        for name, trainer in self._trainers.items():
            bot, _ = self._model_cache.get_bot(self.settings[name])
            trainer.train_on_pending_calls(bot.agent)

    def _build_definition(self, condition: Condition, bot: Bot) -> Json:
        protocol = self.study.protocol
        definition: Json = {
            "condition": condition.name,
            "wizard": condition.wizard,
            "questions": [question.model_dump() for question in protocol.questions],
        }
        if condition.wizard:
            definition["wizard_wait_s"] = protocol.wizard_wait_s
        name = bot.settings.models.policy
        if not condition.learning:
            definition["policy"] = condition_versions.get_policy_identity(bot.agent.policy, name)
        elif name not in ("", *POLICY_NAMES):  # Only the file that learning starts from is fixed.
            definition["policy"] = condition_versions.get_policy_identity(load_policy(name), name)
        return definition

    def _check_versions(self, bot: Bot, definition: Json) -> None:
        if self._split_versions:
            return
        protocol, calls = self.study.protocol, self.study.list_calls()
        answers = question_versions.group_answers(protocol, calls)
        question_versions.check_questions(protocol, answers)
        conditions = condition_versions.group_by_version(self.study, calls)
        condition_versions.check_single_version(conditions)
        versions = conditions.get(definition["condition"], [])
        header = build_provenance(bot) | {"study": definition}
        condition_versions.check_next_call(self.study, versions, header)

    def _load_bot(self, condition: Condition, call_key: str) -> tuple[Bot, SharedModels]:
        trainer = self._trainers.get(condition.name)
        exploration_seed = f"{self.study.protocol.seed}/{call_key}"
        policy = trainer.load_current_policy(exploration_seed) if trainer else None
        return self._model_cache.get_bot(self.settings[condition.name], policy)
