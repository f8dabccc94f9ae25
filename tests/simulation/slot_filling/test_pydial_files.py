import json
import sqlite3
from contextlib import closing

import pytest

from voicebot.common.errors import InputError
from voicebot.domains.venue.pydial_files import load_domain
from voicebot.simulation.slot_filling.goal import GoalGenerator

RULES = {
    "informable": {"name": ["café", "inn"], "stars": [3, "4"]},
    "requestable": ["name", "phone", "not_in_the_table"],
    "system_requestable": ["stars"],
}


@pytest.fixture
def domain_directory(tmp_path):
    (tmp_path / "My Inns-rules.json").write_text(json.dumps(RULES, ensure_ascii=False), "utf-16")
    with closing(sqlite3.connect(tmp_path / "My Inns-dbase.db")) as database:
        database.executescript(
            'CREATE TABLE "My Inns" (name, stars, phone);'
            """INSERT INTO "My Inns" VALUES ('café', 3, '1'), ('inn', 4, '2');"""
        )
    return tmp_path


def test_load_domain_accepts_utf16_and_numeric_values(domain_directory):
    domain = load_domain(domain_directory, "My Inns")
    assert domain.requestable_slots == ("name", "phone")
    assert [
        venue["name"] for venue in domain.iter_venues(domain.find_matches([("stars", "3")]))
    ] == ["café"]


@pytest.mark.parametrize(
    ("suffix", "text", "message"),
    [
        ("rules.json", "{", "Invalid JSON"),
        ("rules.json", '{"informable": {}}', "requestable: Field required"),
        ("rules.json", json.dumps(RULES | {"system_requestable": ["area"]}), 'values of "area"'),
        ("rules.json", json.dumps(RULES).replace("stars", "area"), 'no column "area"'),
        ("dbase.db", "name,stars\n" * 20, "must be an SQLite file"),
    ],
)
def test_load_domain_rejects_invalid_file(domain_directory, suffix, text, message):
    (domain_directory / f"My Inns-{suffix}").write_text(text)
    with pytest.raises(InputError, match=message):
        load_domain(domain_directory, "My Inns")


def test_load_domain_lists_choices_for_unknown_name(domain_directory):
    with pytest.raises(InputError, match="Choose from My Inns"):
        load_domain(domain_directory, "Laptops")


def test_goal_generator_rejects_domain_without_valid_goal(domain_directory):
    with closing(sqlite3.connect(domain_directory / "My Inns-dbase.db")) as database:
        database.executescript('DELETE FROM "My Inns" WHERE stars = 3')
    with pytest.raises(InputError, match="two or three venues"):
        GoalGenerator(load_domain(domain_directory, "My Inns"))
