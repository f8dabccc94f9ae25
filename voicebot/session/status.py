"""Rate-limited status events: the input level, the agent state and TTS restarts."""

from voicebot.audio.samples import SILENT_DB
from voicebot.session.events import (
    AgentState,
    AgentStateChanged,
    InputLevel,
    Listener,
    WarningEvent,
)
from voicebot.tts.synthesizer import Synthesizer

_LEVEL_INTERVAL_FRAMES = 10


class StatusReporter:
    def __init__(self, listener: Listener, synthesizer: Synthesizer) -> None:
        self._emit = listener
        self._synthesizer = synthesizer
        self._restart_count = synthesizer.restart_count
        self._peak_db = SILENT_DB
        self._agent_state: AgentState | None = None

    def report_status(self, frame_index: int, level_db: float, agent_state: AgentState) -> None:
        self._peak_db = max(self._peak_db, level_db)
        if frame_index % _LEVEL_INTERVAL_FRAMES == 0:
            self._emit(InputLevel(self._peak_db))
            self._peak_db = SILENT_DB
        if agent_state is not self._agent_state:
            self._agent_state = agent_state
            self._emit(AgentStateChanged(agent_state))
        if self._synthesizer.restart_count > self._restart_count:
            self._restart_count = self._synthesizer.restart_count
            self._emit(WarningEvent("A TTS worker timed out or exited, and was restarted."))
