"""Matching of names with area words, and of names that the feed has in another form."""

import pytest

from tests.transit.test_place_matching import MIN_UNASKED_SCORE, build_gazetteer
from voicebot.domains.bus.mask import MIN_CANDIDATE_CONFIDENCE
from voicebot.transit.places.place import Stop

ROWS = [
    ("penn", "34 St - Penn Station", 0, "Metro", "1"),
    ("72", "72 St", 2000, "Metro", "1"),
    ("72_q", "72 St", 4000, "Metro", "Q"),
    ("72_c", "72 St", 6000, "Metro", "6 4"),
    ("74", "74 St - Broadway", 8000, "Metro", "7"),
    ("mary", "St Mary's St", 10_000, "Metro", "6"),
    ("harlem", "Harlem - 148 St", 12_000, "Metro", "3"),
    ("tufts", "Tufts Medical Center", 14_000, "Metro", "1"),
    ("foster", "SE Foster & 91st", 16_000, "Metro", ""),
    ("stark", "SE Stark & 102nd", 17_000, "Metro", ""),
    ("salmon", "SW Broadway & Salmon", 18_000, "Metro", ""),
    ("garden", "Garden St @ Concord Ave", 20_000, "Metro", ""),
    ("veterans", "US Veterans Hospital", 22_000, "Metro", ""),
    ("pier", "Charlestown", 24_000, "Metro", "F"),
    ("arlington", "Arlington", 26_000, "Metro", "1"),
    ("garage", "Boston Ave @ Tufts Garage", 30_000, "Medford", ""),
    ("mystic", "Main St @ Mystic St", 34_000, "Arlington", ""),
    ("pleasant", "Pleasant St @ Ash St", 34_200, "Arlington", ""),
    ("pleasant_metro", "Main St @ Pleasant St", 28_000, "Metro", ""),
    ("oswego", "Lake Oswego Transit Center", 38_000, "Lake Oswego", ""),
    ("quince", "Pacific & Quince", 42_000, "Forest Grove", ""),
    ("grove", "19th & B St", 44_000, "Forest Grove", ""),
]


@pytest.fixture(scope="module")
def gazetteer():
    return build_gazetteer(
        ROWS,
        unserved_stops=(Stop("door", "Penn Station - Buses, TD Garden (Ramp)", parent_id="penn"),),
        terminal_run_counts={
            ("Charlestown Navy Yard", "pier"): 10,
            ("Forest Grove via Main St", "grove"): 10,
            ("Crosstown", "foster"): 10,
            ("Crosstown", "salmon"): 10,
        },
    )


@pytest.mark.parametrize(
    ("text", "stop_ids"),
    [
        ("seventy second and broadway", "72 72_q 72_c"),
        ("harlem seventy second", "72 72_q 72_c"),
        ("madison square garden penn station", "penn"),
        ("broadway and salmon downtown", "salmon"),
        ("lents at ninety second and foster", "foster"),
        ("tufts in medford", "garage"),
        ("tufts university in medford", "garage"),
        ("main and pleasant in arlington", "mystic pleasant"),
        ("east side charlestown", "pier"),
        ("stark and one oh third", "stark"),
        ("lake o", "oswego"),
        ("v a hospital", "veterans"),
        ("the garden", "penn"),
        ("TD Garden", "penn"),
        ("navy yard", "pier"),
        ("forest grove", "grove"),
    ],
)
def test_find_places_guesses_stops_for_confirmation(gazetteer, text, stop_ids):
    matches = gazetteer.find_places(text)
    assert {i for match in matches for i in match.place.stop_ids} == set(stop_ids.split())
    total_score = sum(match.match_score for match in matches)
    assert MIN_CANDIDATE_CONFIDENCE <= total_score < MIN_UNASKED_SCORE


@pytest.mark.parametrize(
    "text", ["st marks", "crosstown", "harlem 125th", "tufts in forest grove", "buses"]
)
def test_find_places_offers_no_different_place(gazetteer, text):
    total_score = sum(match.match_score for match in gazetteer.find_places(text))
    assert total_score < MIN_CANDIDATE_CONFIDENCE


@pytest.mark.parametrize("line", ["4", "6"])
def test_find_places_names_station_after_spoken_line(gazetteer, line):
    [match] = gazetteer.find_places(f"72nd street on the {line}")
    assert (match.place.name, match.place.stop_ids) == (f"72 St on the {line}", ("72_c",))
