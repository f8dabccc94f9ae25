"""Install the last commit from a wheel, an sdist and Git, and replay a call with each.

    python -m scripts.check_installs

Each method gets a new virtual environment, and runs outside the checkout. It needs a package
index, the system packages of docs/setup.md, and a few minutes.
"""

import json
import subprocess
import sys
import venv
from enum import StrEnum, auto
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

ROOT = Path(__file__).resolve().parents[1]
TORCH_INDEX_URL = "https://download.pytorch.org/whl/cpu"
NOW = "2027-03-02T09:00"
# From the demo's stop_times.txt and frequencies.txt.
EXPECTED_TRIP = [("28X", "Oakland", "Airport", "2027-03-03T17:15:00")]
_API_SCRIPT = f"""
import datetime, json, sys, voicebot
assert voicebot.__file__.startswith(sys.prefix), voicebot.__file__
now = datetime.datetime.fromisoformat("{NOW}")
with voicebot.Voicebot(now=now, settings={{"data_dir": "data"}}) as bot:
    for turn in bot.send_audio(voicebot.example_call("airport")):
        print(json.dumps(turn.to_json()))
"""


class InstallMethod(StrEnum):
    WHEEL = auto()
    SDIST = auto()
    GIT = auto()


def main(
    methods: Annotated[list[InstallMethod] | None, typer.Argument(help="Default: all.")] = None,
) -> None:
    with TemporaryDirectory() as build_directory:
        sources = _build_distributions(Path(build_directory).resolve())
        for method in methods or InstallMethod:
            with TemporaryDirectory() as directory:
                _check_install(sources[method], Path(directory).resolve())
            print(f"{method}: the command and the API both gave {EXPECTED_TRIP}", flush=True)


def _build_distributions(directory: Path) -> dict[InstallMethod, str]:
    """Build in `directory` and return each method's pip argument.

    It builds from a clone, so that an uncommitted file is missing as it would be for users.
    """
    _run_command(directory, "git", "clone", "--quiet", ROOT, "clone")
    _run_command(
        directory / "clone", sys.executable, "-m", "hatchling", "build", "--directory", directory
    )
    commit = _run_command(directory / "clone", "git", "rev-parse", "HEAD").strip()
    [wheel], [sdist] = directory.glob("*.whl"), directory.glob("*.tar.gz")
    print(f"{commit[:7]}: {wheel.name}, {wheel.stat().st_size / 1e6:.1f} MB", flush=True)
    git = f"git+{(directory / 'clone').as_uri()}@{commit}"
    return {
        InstallMethod.WHEEL: str(wheel),
        InstallMethod.SDIST: str(sdist),
        InstallMethod.GIT: git,
    }


def _check_install(source: str, directory: Path) -> None:
    """Install `source` without the lock file, as users do, and check the command and the API."""
    venv.create(directory / "venv", with_pip=True)
    bin_directory = directory / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    install = [str(bin_directory / "python"), "-m", "pip", "install", "--quiet", "--no-compile"]
    if (torch := version("torch")).endswith("+cpu"):
        cpu_build = [*install, "--no-deps", f"torch=={torch}"]
        if subprocess.run(cpu_build, capture_output=True).returncode:
            _run_command(directory, *cpu_build, "--index-url", TORCH_INDEX_URL)
    _run_command(directory, *install, source)
    replay = ["replay", "--example", "airport", "--now", NOW, "--data-dir", "data", "--json"]
    _assert_expected_trip(_run_command(directory, bin_directory / "voicebot", *replay))
    _assert_expected_trip(_run_command(directory, bin_directory / "python", "-c", _API_SCRIPT))


def _assert_expected_trip(lines: str) -> None:
    trips = filter(None, (json.loads(line).get("itinerary") for line in lines.splitlines()))
    legs = [leg for trip in trips for leg in trip["legs"]]
    actual = [(leg["route"], leg["from_stop"], leg["to_stop"], leg["depart"]) for leg in legs]
    if actual != EXPECTED_TRIP:
        sys.exit(f"Expected {EXPECTED_TRIP}, got {actual}. The output was:\n{lines}")


def _run_command(directory: Path, *command: str | Path) -> str:
    return subprocess.check_output(command, cwd=directory, encoding="utf-8")


if __name__ == "__main__":
    typer.run(main)
