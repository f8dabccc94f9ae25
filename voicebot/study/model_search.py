"""Search for model files, with inference of the participants that each was trained on."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.common.paths import MODELS_DIRECTORY
from voicebot.study.model_provenance import UNKNOWN_PARTICIPANTS, get_participants
from voicebot.study.weights import hash_weights

_KINDS = ("policy", "sentiment", "iq")
_INITIAL_CHECKPOINT = "000000.safetensors"


@dataclass(frozen=True)
class StoredModel:
    path: Path
    kind: str
    weights_hash: str
    recorded_participants: set[str] | None  # the participants that the file itself lists
    participants: frozenset[str] = frozenset()  # recorded, or inferred by find_models

    def has_matching_participant(self, participant: str) -> bool:
        return any(fnmatchcase(participant, pattern) for pattern in self.participants)


def find_models(search_paths: Iterable[Path]) -> list[StoredModel]:
    """Return the models at or under `search_paths`, sorted by resolved path.

    A file without participant metadata inherits it from a file with equal weights, and a
    checkpoint from its initial checkpoint. Any other file gets UNKNOWN_PARTICIPANTS.
    """
    models = _read_models(search_paths)
    by_weights: dict[str, set[str]] = defaultdict(set)
    for model in models:
        if model.recorded_participants is not None:
            by_weights[model.weights_hash] |= model.recorded_participants
    by_weights.update((model.weights_hash, set()) for model in _read_models([MODELS_DIRECTORY]))
    by_path = {
        model.path: by_weights.get(model.weights_hash)
        if model.recorded_participants is None
        else model.recorded_participants
        for model in models
    }
    resolved = []
    for model in models:
        paths = [model.path]
        if model.path.stem.isdecimal():
            paths.append(model.path.with_name(_INITIAL_CHECKPOINT))
        records = [record for path in paths if (record := by_path.get(path)) is not None]
        participants = frozenset().union(*records or [{UNKNOWN_PARTICIPANTS}])
        resolved.append(replace(model, participants=participants))
    return resolved


def find_model(path: Path) -> StoredModel:
    """Return the model at `path`, which must be valid, as `find_models` describes it."""
    path = path.resolve()
    models = find_models([path, path.with_name(_INITIAL_CHECKPOINT)])
    return next(model for model in models if model.path == path)


def _read_models(search_paths: Iterable[Path]) -> list[StoredModel]:
    paths = {
        path.resolve()
        for root in search_paths
        for path in (root.rglob("*.safetensors") if root.is_dir() else [root])
    }
    return [model for path in sorted(paths) if (model := _read_model(path))]


def _read_model(path: Path) -> StoredModel | None:
    for kind in _KINDS:
        with suppress(InputError):  # The file is missing, or is not a model of this kind.
            model = ModelFile.load(path, kind, {})
            return StoredModel(path, kind, hash_weights(model.arrays), get_participants(model))
    return None
