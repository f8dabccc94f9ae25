"""A cache of loaded models, for consecutive calls with different settings or policies."""

from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from voicebot.common.settings import Settings
from voicebot.runtime.loading import open_speech_bot

if TYPE_CHECKING:
    from voicebot.dialog.decision import Policy
    from voicebot.runtime.bot import Bot
    from voicebot.session.models import SharedModels

_MAX_CACHE_ENTRIES = 2  # Each entry holds an ASR model of several hundred megabytes.


class ModelCache:
    """Keyed by the settings except the policy, so that policies share all other models."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[ExitStack, Bot, SharedModels]] = {}

    def get_bot(
        self, settings: Settings, policy: "Policy | None" = None, asks_feedback: bool = False
    ) -> tuple["Bot", "SharedModels"]:
        """Return a bot and its models. `policy` overrides `settings.models.policy`."""
        model_settings = settings.models.model_copy(update={"policy": "rules"})
        shared_settings = settings.model_copy(update={"models": model_settings})
        key = shared_settings.model_dump_json(exclude={"learning"})
        if key not in self._entries:
            if len(self._entries) == _MAX_CACHE_ENTRIES:
                self._entries.pop(next(iter(self._entries)))[0].close()
            stack = ExitStack()
            self._entries[key] = stack, *stack.enter_context(open_speech_bot(shared_settings))
        from voicebot.domains.bus.policies import load_policy

        _, bot, models = self._entries[key]
        policy = policy or load_policy(settings.models.policy, settings.data_dir)
        agent = replace(bot.agent, policy=policy, asks_feedback=asks_feedback)
        return replace(bot, settings=settings, agent=agent), replace(models, agent=agent)

    def close(self) -> None:
        while self._entries:
            self._entries.popitem()[1][0].close()
