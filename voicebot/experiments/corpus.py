"""The corpus for Shi and Yu's experiments: DSTC1 if a path is given, or else synthetic calls."""

from dataclasses import dataclass
from pathlib import Path

from voicebot.experiments import dstc1, dstc1_synthetic
from voicebot.experiments.runs import list_source_files


@dataclass(frozen=True)
class Corpus:
    name: str
    calls: list[dstc1.Call]
    input_files: list[Path]  # hashed to invalidate cached runs
    notes: list[str]


def load_corpus(path: Path | None) -> Corpus:
    files, notes = list_source_files(dstc1, dstc1_synthetic), [dstc1.NO_BARGE_IN_NOTE]
    if path is None:
        calls = dstc1_synthetic.generate_calls()
        return Corpus(
            "generated stand-in", calls, files, [*notes, dstc1_synthetic.SYNTHETIC_CORPUS_NOTE]
        )
    return Corpus("DSTC1", dstc1.read_calls(path), [*files, dstc1.resolve_table_path(path)], notes)
