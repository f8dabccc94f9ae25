"""The wheel's contents and the declared dependencies. scripts/check_installs.py installs it."""

import ast
import re
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]


def list_files(directory, *patterns):
    paths = (path for pattern in patterns for path in (ROOT / directory).rglob(pattern))
    return {path.relative_to(ROOT / directory).as_posix() for path in paths}


def parse_package_names(requirements):
    return {canonicalize_name(Requirement(line).name) for line in requirements}


@pytest.mark.slow
def test_wheel_from_sdist_contains_only_package_files(tmp_path):
    [sdist] = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "source", filter="data")
    [source] = (tmp_path / "source").iterdir()
    [wheel] = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive_names = set(archive.namelist())

    info = f"voicebot-{PROJECT['version']}.dist-info"
    metadata = {"METADATA", "RECORD", "WHEEL", "entry_points.txt", "licenses/LICENSE"}
    code = list_files("voicebot", "*.py", "*.tcss") | {"py.typed", "config.toml"}
    assets = {f"assets/{name}" for name in list_files("assets", "[!.]*.*")}
    assert archive_names == {f"{info}/{name}" for name in metadata} | {
        f"voicebot/{name}" for name in code | assets
    }
    assert Path(wheel).stat().st_size < 10e6


def test_declared_dependencies_match_imports():
    modules = set()
    for path in (ROOT / "voicebot").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    distributions = packages_distributions()
    imported = parse_package_names(
        distributions[name][0] for name in modules - sys.stdlib_module_names - {"voicebot"}
    )
    data_only_packages = {"opensmile", "silero-vad", "tzdata"}
    declared = parse_package_names(PROJECT["dependencies"] + EXTRAS["dask"] + EXTRAS["piper"])
    assert imported | data_only_packages == declared


@pytest.mark.parametrize("group", ["dependencies", *EXTRAS])
def test_lock_file_satisfies_version_bounds(group):
    lines = (ROOT / "scripts/requirements.lock").read_text("utf-8").splitlines()[1:]
    pins = [re.match(r"([\w.-]+)==([\w.]+)($| ; )", line).group(1, 2) for line in lines]
    for requirement in map(Requirement, PROJECT.get(group) or EXTRAS[group]):
        versions = [version for name, version in pins if name == requirement.name]
        assert any(requirement.specifier.filter(versions)), f"Run scripts/lock for {requirement}."


def test_changelog_starts_with_current_version():
    changelog = (ROOT / "docs/changelog.md").read_text("utf-8")
    assert re.search(r"^## (\S+)", changelog, re.MULTILINE)[1] == PROJECT["version"]
