"""The audio check before a participant's first call. It stores no audio."""

from rich.text import Text
from textual.widgets import OptionList

from voicebot.audio.samples import Samples
from voicebot.common.errors import VoicebotError
from voicebot.common.printable import replace_unprintable
from voicebot.common.settings import Settings
from voicebot.doctor.audio_checks import AudioChecks
from voicebot.doctor.result import CheckResult, CheckStatus, make_failure_result
from voicebot.tui.study.forms import ChoiceApp
from voicebot.tui.style import AMBER, GREEN, MUTED_FOREGROUND, RED

SOUND_CHECK_PROMPT = "This is a sound check. When I have finished, please say a few words."
RETRY_CHOICE_INDEX = 1


class SoundCheckApp(ChoiceApp):
    def __init__(self, title: str, settings: Settings, prompt_audio: Samples) -> None:
        super().__init__(title, Text("Sound check", "bold"), ["Go on", "Check again"])
        self._settings, self._prompt_audio = settings, prompt_audio

    def on_mount(self) -> None:
        self.query_one(OptionList).disabled = True
        self.run_worker(self._run_audio_checks, thread=True)

    def _run_audio_checks(self) -> None:
        checks = AudioChecks(
            self._settings, lambda message: self._show_message(Text(message, f"bold {AMBER}"))
        )
        try:
            results = [
                checks.check_device("input"),
                checks.check_device("output"),
                checks.check_streams(self._prompt_audio),
            ]
            results += [checks.check_echo(), checks.check_input_level()]
        except VoicebotError as error:
            results = [make_failure_result(str(error))]
        failures = [result for result in results if result and result.status is not CheckStatus.OK]
        self._show_message(
            Text("\n").join(map(_format_check_result, failures))
            or Text("All is well: I can hear you.", GREEN)
        )
        if self.is_running:
            self.call_from_thread(self._enable_options)

    def _show_message(self, message: Text) -> None:
        if self.is_running:
            self.call_from_thread(
                self.prompt_widget.update, Text.assemble(("Sound check\n\n", "bold"), message)
            )

    def _enable_options(self) -> None:
        options = self.query_one(OptionList)
        options.disabled = False
        options.focus()


def _format_check_result(result: CheckResult) -> Text:
    colour = RED if result.status is CheckStatus.BROKEN else AMBER
    return Text.assemble(
        (replace_unprintable(result.detail), colour),
        " ",
        (replace_unprintable(result.remedy), MUTED_FOREGROUND),
    )
