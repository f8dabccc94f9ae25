"""Serialization of replay results as JUnit XML."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from voicebot.common.printable import replace_unprintable
from voicebot.evaluation.replay.results import CallResult, ResultStatus

_TAGS = {ResultStatus.FAILED: "failure", ResultStatus.SKIPPED: "skipped"}


def build_junit_xml(results: Sequence[CallResult], run_error: str | None = None) -> bytes:
    """Return a test case for each of `results`, and one for the `run_error` that ended the run."""
    counts = Counter(result.status for result in results)
    error_count = int(run_error is not None)
    suites = Element("testsuites")
    suite = SubElement(
        suites,
        "testsuite",
        name="voicebot replay",
        tests=str(len(results) + error_count),
        failures=str(counts[ResultStatus.FAILED]),
        skipped=str(counts[ResultStatus.SKIPPED]),
        errors=str(error_count),
    )
    for result in results:
        case = _add_test_case(suite, str(result.path), result.duration_s)
        if tag := _TAGS.get(result.status):
            _add_reasons(case, tag, result.reasons)
    if run_error is not None:
        _add_reasons(_add_test_case(suite, "voicebot replay", 0), "error", run_error.split("\n"))
    indent(suites)
    xml: bytes = tostring(suites, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _add_test_case(suite: Element, name: str, duration_s: float) -> Element:
    return SubElement(
        suite,
        "testcase",
        classname="replay",
        name=replace_unprintable(name),
        time=f"{duration_s:.3f}",
    )


def _add_reasons(case: Element, tag: str, reasons: Sequence[str]) -> None:
    # XML cannot contain control characters.
    lines = [replace_unprintable(reason) for reason in reasons]
    SubElement(case, tag, message=lines[0]).text = "\n".join(lines)
