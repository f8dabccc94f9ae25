"""Render the README's screenshot: the TUI after an example call has been replayed.

python scripts/screenshot.py assets/calls/airport docs/images/tui.png   (needs rsvg-convert)
"""

import asyncio
import re
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path

import typer

from voicebot.audio.files import stream_audio
from voicebot.common.settings import load_settings
from voicebot.runtime.loading import open_speech_bot
from voicebot.transports.offline_runner import OfflineSessionRunner
from voicebot.tui.call_app import EventQueue
from voicebot.tui.dashboard import Dashboard

_NOW = datetime(2027, 3, 2, 9, 30)


def main(call: Path, output_path: Path, turns: int = 3, columns: int = 104, rows: int = 30) -> None:
    event_queue = EventQueue()
    with tempfile.TemporaryDirectory() as data_directory:
        settings = load_settings(overrides={"data_dir": data_directory})
        with open_speech_bot(settings) as (bot, models):
            runner = OfflineSessionRunner(settings, models, bot.make_clock(_NOW), event_queue.put)
            runner.call_session.start_call()
            for file in sorted(call.glob("*.wav"))[:turns]:
                runner.send_utterance(stream_audio(file))
    dashboard = Dashboard(event_queue, runner.call_session.handle_control, bot)
    svg = asyncio.run(_capture_screenshot(dashboard, columns, rows))
    # Rich names a web font, and relies on browsers to preserve whitespace.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code", "DejaVu Sans Mono").replace("<svg", '<svg xml:space="preserve"')
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # as wide as Rich's cells
    output_path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["rsvg-convert", "--output", output_path], input=svg.encode(), check=True)


async def _capture_screenshot(app: Dashboard, columns: int, rows: int) -> str:
    async with app.run_test(size=(columns, rows)) as pilot:
        app.poll_events()
        await pilot.pause(0.3)
        return app.export_screenshot()


if __name__ == "__main__":
    typer.run(main)
