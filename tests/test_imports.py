"""Import rules for code outside the package, which import-linter does not cover."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def find_imported_packages(path):
    """Return the top-level packages that the file at `path` imports, also inside functions."""
    modules = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            modules |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module)
    return {module.partition(".")[0] for module in modules}


@pytest.mark.parametrize("directory", ["tests", "voicebot"])
def test_source_does_not_import_benchmarks(directory):
    paths = list((ROOT / directory).rglob("*.py"))
    assert paths
    assert [path for path in paths if "benchmarks" in find_imported_packages(path)] == []
