"""Loading of PyDial domains (NAME-rules.json and NAME-dbase.db), and a synthetic domain."""

import random
import sqlite3
from contextlib import closing
from pathlib import Path

from pydantic import BaseModel, ValidationError

from voicebot.common.errors import InputError
from voicebot.common.text_files import read_text
from voicebot.domains.venue.ontology import NAME_SLOT, Domain, Venue

DOMAIN_SOURCE_HINT = "PyDial's domains are in ontology/ontologies of github.com/lgessler/pydial."
SYNTHETIC_DOMAIN_NAME = "StandIn"
MAX_VENUES = MAX_VALUES = 20_000
MAX_CONSTRAINTS = 20
_RULES_SUFFIX, _DATABASE_SUFFIX = "-rules.json", "-dbase.db"


class _Rules(BaseModel, coerce_numbers_to_str=True):
    informable: dict[str, list[str]]
    requestable: list[str]
    system_requestable: list[str]


def list_domain_names(directory: Path) -> list[str]:
    if names := sorted(
        path.name.removesuffix(_RULES_SUFFIX) for path in directory.glob(f"*{_RULES_SUFFIX}")
    ):
        return names
    raise InputError(f"There is no NAME{_RULES_SUFFIX} file in {directory}. {DOMAIN_SOURCE_HINT}")


def get_domain_paths(directory: Path, name: str) -> tuple[Path, Path]:
    return directory / f"{name}{_RULES_SUFFIX}", directory / f"{name}{_DATABASE_SUFFIX}"


def load_domain(directory: Path, name: str) -> Domain:
    if name not in (names := list_domain_names(directory)):
        raise InputError(f'{directory} has no domain "{name}". Choose from {", ".join(names)}.')
    rules_path, database = get_domain_paths(directory, name)
    rules, venues = _read_rules(rules_path), _read_venues(database, name)
    if missing := [slot for slot in rules.informable if slot not in venues[0]]:
        raise InputError(f'{database} has no column "{missing[0]}". Add it, or drop that slot.')
    return Domain(
        name,
        values={slot: list(dict.fromkeys(values)) for slot, values in rules.informable.items()},
        constraints=tuple(dict.fromkeys(rules.system_requestable)),
        requestable_slots=tuple(
            slot for slot in dict.fromkeys([NAME_SLOT, *rules.requestable]) if slot in venues[0]
        ),
        venues=venues,
    )


def generate_synthetic_domain() -> Domain:
    """Return a domain of 60 generated cafes, so that experiments run without PyDial's files."""
    rng = random.Random(0)
    choices = {
        "food": ["soup", "salad", "noodles", "pies", "cakes", "curry", "tacos", "fish"],
        "area": ["north", "south", "east", "west"],
        "price": ["cheap", "moderate", "dear"],
    }
    venues = [
        {
            NAME_SLOT: f"cafe {number}",
            "phone": f"555 01{number:02}",
            "address": f"{number} high street",
        }
        | {slot: rng.choice(values) for slot, values in choices.items()}
        for number in range(1, 61)
    ]
    values = choices | {NAME_SLOT: [venue[NAME_SLOT] for venue in venues]}
    return Domain(SYNTHETIC_DOMAIN_NAME, values, tuple(choices), tuple(venues[0]), venues)


def _read_rules(path: Path) -> _Rules:
    try:
        rules = _Rules.model_validate_json(read_text(path))
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "the file"
        raise InputError(
            f"{path}, {location}: {first_error['msg']}. {DOMAIN_SOURCE_HINT}"
        ) from error
    for slot in (NAME_SLOT, *rules.system_requestable, *rules.informable):
        if not 0 < len(rules.informable.get(slot, ())) <= MAX_VALUES:
            raise InputError(
                f'{path} must list 1 to {MAX_VALUES} values of "{slot}" as informable.'
            )
    if (
        not 0 < len(rules.system_requestable) <= MAX_CONSTRAINTS
        or NAME_SLOT in rules.system_requestable
    ):
        raise InputError(
            f"{path} must list 1 to {MAX_CONSTRAINTS} slots, but not name, as system_requestable."
        )
    return rules


def _read_venues(path: Path, table: str) -> list[Venue]:
    quoted_table = table.replace('"', '""')
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            cursor = database.execute(f'SELECT * FROM "{quoted_table}"')
            columns = [column[0] for column in cursor.description]
            rows = cursor.fetchmany(MAX_VENUES + 1)
    except sqlite3.Error as error:
        raise InputError(
            f"Cannot read {path}: {error}. It must be an SQLite file with a table {table}."
        ) from error
    if not 0 < len(rows) <= MAX_VENUES:
        raise InputError(f"The table in {path} must have 1 to {MAX_VENUES} rows.")
    return [dict(zip(columns, map(str, row), strict=True)) for row in rows]
