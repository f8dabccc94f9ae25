"""Matching of riders' names for corners, stations and areas, in a small generated city."""

import json
import random

import pytest

from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.name_tables import build_name_tables
from voicebot.transit.places.place import FeedSummary, Stop, StopService

METRES_PER_DEGREE = 111_000
MIN_UNASKED_SCORE = 0.5
# Each row has an id, a name, metres north, a town, and the rail lines if it is a station.
ROWS = [
    ("alberta", "NE Alberta & 15th", 0, "", ""),
    ("oak_ne", "NE Oak & 20th", 2000, "", ""),
    ("oak_sw", "SW 20th & Oak", 4000, "", ""),
    ("oak_82", "SW Oak & 82nd", 5000, "", ""),
    ("22_7", "22nd St @ 7th Av N/B", 6000, "", ""),
    ("22_7_s", "7th Av @ 22nd St S/B", 6040, "", ""),
    ("7_22", "7 St @ 22 Av", 8000, "", ""),
    ("birch", "Birch St NW & Cole Ave NW", 10_000, "", ""),
    ("birch_se", "Birch St SE & Cole Ave SE", 12_000, "", ""),
    ("king", "E Dr M L King Jr Blvd @ Lake Av", 14_000, "", ""),
    ("mlk", "MLK Blvd/Waters Av", 16_000, "", ""),
    ("newbury", "Massachusetts Ave opp Newbury St", 18_000, "", ""),
    ("dash", "Pine St - Cedar Rd", 20_000, "", ""),
    ("125", "Stark St + 125 Av", 22_000, "", ""),
    ("house", "1034 N Main St", 24_000, "", ""),
    ("hynes", "Hynes Convention Center", 26_000, "", "B"),
    ("hynes_st", "Corey St @ Hynes St", 39_000, "", ""),
    ("davis", "Davis", 28_000, "", "Red"),
    ("times", "Times Sq - 42 St", 30_000, "", "7"),
    ("lex", "Lexington Av/59 St", 32_000, "", "4"),
    ("59", "59 St", 32_090, "", "6"),
    ("kendall", "Kendall/MIT", 34_000, "", "Red"),
    ("bu", "Boston University East", 36_000, "", "B"),
    ("psu", "PSU South/SW 5th & Jackson MAX Stn", 42_000, "", "Green"),
    ("gateway", "Gateway/NE 99th Ave TC MAX Station", 44_000, "", "Green"),
    ("gateway_bus", "Gateway Transit Center", 44_100, "", ""),
    ("pdx", "Portland Int'l Airport MAX Station", 46_000, "", "Green"),
    ("airport_way", "NE Airport Way & 138th", 52_000, "", ""),
    ("86_q", "86 St", 54_000, "", "Q"),
    ("86_r", "86 St", 56_000, "", "R"),
    ("beverley", "Beverley Rd", 58_000, "", "Q"),
    ("beverly", "Beverly Rd", 60_000, "", "2"),
    ("quincy", "Quincy Center", 62_000, "Quincy", "Red"),
    ("elm_quincy", "Main St @ Elm St", 63_000, "Quincy", ""),
    ("elm_salem", "Elm St @ Main St", 66_000, "Salem", ""),
    ("division", "SE Division St MAX Station", 68_000, "", "Green"),
    *((f"division{n}", f"SE Division & {n}0th", 68_000 + 2000 * n, "", "") for n in (1, 2, 3)),
]
# A city whose stations and streets share words with landmarks that the feed lacks.
NAMESAKE_ROWS = [
    ("fenway", "Fenway", 0, "Metro", "D"),
    ("fenway_bus", "Park Dr @ Fenway", 50, "Metro", ""),
    ("longwood", "Longwood", 2000, "Metro", "D"),
    ("longwood_ave", "Binney St @ Longwood Ave", 2600, "Metro", ""),
    ("providence", "Providence Park Station", 4000, "Metro", "D"),
    ("rockaway", "Rockaway Av", 6000, "Metro", "D"),
    ("college_hill", "Elm St & ZHSU", 8000, "Metro", ""),
    ("college_plaza", "ZHSU Plaza", 10_000, "Metro", "D"),
    ("cascades", "Cascades Station", 12_000, "Metro", "D"),
    ("cascade", "Hall St & Cascade", 14_000, "Metro", ""),
    ("vincent", "St Vincent Hospital", 16_000, "Metro", ""),
    ("zoo", "Station/City Zoo", 18_000, "Metro", "D"),
    ("dudley", "Dudley Square", 20_000, "Metro", "D"),
    *((f"dudley{n}", f"Dudley St @ {n}0th St", 20_000 + 2000 * n, "Metro", "") for n in (1, 2, 3)),
    ("ballardvale", "Ballardvale", 28_000, "Metro", "D"),
    ("arlington", "Arlington", 30_000, "Metro", "D"),
    ("arlington_town", "Oak St @ Ash St", 32_000, "Arlington", ""),
    ("beacon", "Lynn St @ Beacon Hill Ave", 34_000, "Lynn", ""),
    ("pearl1", "Linn & Pearl", 36_000, "Lynn", ""),
    ("pearl2", "Molalla & Pearl", 38_000, "Lynn", ""),
    ("boston", "Boston Ave @ Garden St", 40_000, "Metro", ""),
    ("comm", "Ash St @ Comm Ave", 60_000, "Metro", ""),
    *(
        (f"comm{n}", f"Commonwealth Ave @ {n}th St", 2000 * n + 60_000, "Metro", "")
        for n in range(4, 14)
    ),
    ("boulevard", "N Boulevard @ Palm Av", 42_000, "Metro", ""),
    ("lex59", "Lexington Av/59 St", 44_000, "Metro", "4 6"),
    ("86_lex", "86 St", 46_000, "Metro", "4 6"),
    ("86_other", "86 St", 48_000, "Metro", "D"),
    ("45_branch", "45 St", 56_000, "Metro", "4"),
    ("atlantic", "Atlantic Av", 100_000, "Metro", "L"),
    ("atlantic_hub", "Atlantic Av - Arena", 104_000, "Metro", "D"),
    ("essex", "Essex St", 58_000, "Metro", "D"),
]


def make_stop(stop_id, name, north_m, town=""):
    return Stop(stop_id, name, 40 + north_m / METRES_PER_DEGREE, -75, locality=town)


def build_gazetteer(rows, **summary):
    stops = [make_stop(*row[:4]) for row in rows]
    services = {
        stop_id: StopService(100, tuple(lines.split()), has_rail_or_ferry=bool(lines))
        for stop_id, *_, lines in rows
    }
    tables = build_name_tables(stops, feed=FeedSummary(services, **summary))
    return Gazetteer(stops, tables=json.loads(json.dumps(tables)))


@pytest.fixture(scope="module")
def gazetteer():
    closed_station = make_stop("closed", "Delancey St", 30_200)
    return build_gazetteer(
        ROWS, agency_names=("Bay Area Rapid Transit",), unserved_stops=(closed_station,)
    )


@pytest.mark.parametrize(
    ("texts", "stop_ids"),
    [
        ("alberta and 15th|15 at Alberta|Northeast Alberta Street and fifteenth avenue", "alberta"),
        ("northeast oak and 20th|oak and north east twentieth", "oak_ne"),
        ("22nd street and 7th avenue|7 av & 22 st|22nd St @ 7th Av N/B", "22_7 22_7_s"),
        ("seventh street and twenty second", "7_22"),
        ("birch and cole northwest|Birch St NW & Cole Ave NW", "birch"),
        ("MLK and Lake|lake and martin luther king|king and lake", "king"),
        ("waters and Martin Luther King Junior Boulevard|waters and m l king", "mlk"),
        ("mass ave and newbury|newbury and mass", "newbury"),
        ("cedar and pine|62 pine and cedar", "dash"),
        ("one hundred and twenty fifth and stark|stark and one twenty fifth", "125"),
        ("ten thirty four main street", "house"),
        ("hynes|hynes T stop|hynes station", "hynes"),
        ("hynes street|corey and hynes", "hynes_st"),
        ("davis square|davis bart station", "davis"),
        ("times square|42nd street times square|forty second street|delancey street", "times"),
        ("59th street", "lex 59"),
        ("59th and lex", "lex"),
        ("kendall|MIT|m i t|kendall square|massachusetts institute of technology", "kendall"),
        ("BU|BU East|boston university", "bu"),
        ("PSU|p s u|portland state|portland state university|5th and jackson", "psu"),
        ("gateway|gateway TC|gateway transit center|gateway max station", "gateway gateway_bus"),
        ("the airport|portland airport|PDX", "pdx"),
        ("86th street on the Q|86 street q train", "86_q"),
        ("quincy", "quincy"),
        ("main and elm in salem|main street in salem", "elm_salem"),
        ("division max|division street station", "division"),
    ],
)
def test_find_places_selects_one_place_for_riders_name(gazetteer, texts, stop_ids):
    for text in texts.split("|"):
        matches = gazetteer.find_places(text)
        assert [set(match.place.stop_ids) for match in matches] == [set(stop_ids.split())], text
        assert matches[0].match_score > 0.7, text


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("oak and 20th", {"NE Oak & 20th", "SW 20th & Oak"}),
        ("7th and 22nd", {"22nd St @ 7th Av", "7 St @ 22 Av"}),
        ("86th street", {"86 St on the Q", "86 St on the R"}),
        ("beverly road", {"Beverley Rd on the Q", "Beverly Rd on the 2"}),
        ("main and elm", {"Main St @ Elm St in Quincy", "Elm St @ Main St in Salem"}),
    ],
)
def test_find_places_offers_distant_namesakes_by_distinct_names(gazetteer, text, names):
    matches = gazetteer.find_places(text)
    assert {match.place.name: match.match_score for match in matches} == dict.fromkeys(names, 0.5)


@pytest.mark.parametrize(
    "text",
    ["division", "southwest alberta and 15th", "1040 main street", "portland", "salem", "downtown",
     "kendall street", "main and elm in boston", "davis to kendall", "more lucky kids",
     "northeast oak and 82nd", "southeast oak and 20th"],
)  # fmt: skip
def test_find_places_scores_doubtful_match_for_confirmation(gazetteer, text):
    assert all(match.match_score < MIN_UNASKED_SCORE for match in gazetteer.find_places(text))


def test_find_places_resolves_each_place_name_uniquely(gazetteer):
    for place in gazetteer.places:
        [match] = gazetteer.find_places(place.name)
        assert set(place.stop_ids) <= set(match.place.stop_ids), place.name


@pytest.mark.parametrize(
    ("text", "answer", "stop_id"),
    [
        ("main and elm", "the one in Salem", "elm_salem"),
        ("main and elm", "Quincy", "elm_quincy"),
        ("86th street", "the R train", "86_r"),
    ],
)
def test_select_places_applies_qualifier(gazetteer, text, answer, stop_id):
    places = [match.place for match in gazetteer.find_places(text)]
    assert [place.stop_ids for place in gazetteer.select_places(places, answer)] == [(stop_id,)]


def test_find_places_prefers_terminals_of_named_airport():
    names = ["Logan Airport Ferry Terminal", "Terminal A", "Terminal E - Arrivals Level"]
    rows = [(str(i), name, 700 * i, "", "") for i, name in enumerate(names)]
    for text in ("logan", "logan airport", "the airport"):
        [match] = build_gazetteer(rows).find_places(text)
        assert (match.place.name, match.place.stop_ids) == ("Logan Airport", ("1", "2"))


def test_find_places_infers_downtown_from_headsigns_and_departures():
    rows = [*ROWS, *((f"mall{n}", f"Mall St & {n}th", 90_000 + n, "", "X") for n in range(4, 9))]
    [match] = build_gazetteer(rows, has_downtown_headsign=True).find_places("downtown")
    assert match.place.stop_ids == tuple(f"mall{n}" for n in range(4, 9))


def test_get_spoken_forms_lists_short_forms(gazetteer):
    short_forms = {"Hynes", "Times Square", "Gateway", "P S U", "Fifteenth and Alberta"}
    assert short_forms <= set(gazetteer.get_spoken_forms())


@pytest.fixture(scope="module")
def namesakes():
    return build_gazetteer(
        NAMESAKE_ROWS,
        rail_long_names={"4": "Lexington Avenue Express", "6": "Lexington Avenue Local"},
        unserved_stops=(make_stop("closed", "Delancey St", 58_050),),
    )


@pytest.mark.parametrize(
    ("text", "name", "is_confident"),
    [
        ("fenway park", "Fenway", False),
        ("providence", "Providence Park Station", False),
        ("arlington", "Arlington", False),
        ("arlington station", "Arlington", True),
        ("beacon hill", "Lynn St @ Beacon Hill Ave", False),
        ("longwood avenue", "Binney St @ Longwood Ave", True),
        ("cascade station", "Cascades Station", True),
        ("st vincent's", "St Vincent Hospital", True),
        ("city zoo", "City Zoo", True),
        ("dudley", "Dudley Square", True),
        ("pearl and linn", "Linn & Pearl", True),
        ("boulevard and palm", "N Boulevard @ Palm Av", True),
        ("eighty sixth and lex", "86 St on the 4", True),
        ("delancey and essex", "Essex St", True),
        ("east 45th street", "45 St", False),
        ("dudley and 22nd", "Dudley St @ 20th St", False),
        ("essex street on the F", "Essex St", False),
    ],
)
def test_find_places_is_confident_only_without_contrary_words(namesakes, text, name, is_confident):
    [match] = namesakes.find_places(text)
    assert (match.place.name, match.match_score >= MIN_UNASKED_SCORE) == (name, is_confident)


@pytest.mark.parametrize(
    "text",
    ["providence hospital", "rockaway beach", "fenway high school", "dudley market", "the pearl",
     "east boston", "ball square", "zhsu cascade", "45th and lex", "fenway lynn",
     "providence park zoo"],
)  # fmt: skip
def test_find_places_rejects_namesake_of_unknown_place(namesakes, text):
    assert namesakes.find_places(text) == ()


@pytest.mark.parametrize("text", ["ZHSU", "ZHSU hospital"])
def test_find_places_offers_each_site_of_institution(namesakes, text):
    names = {match.place.name for match in namesakes.find_places(text)}
    assert names == {"ZHSU Plaza", "Elm St & ZHSU"}


def test_find_places_offers_each_station_named_after_street(namesakes):
    names = {match.place.name for match in namesakes.find_places("atlantic avenue")}
    assert names == {"Atlantic Av on the L", "Atlantic Av - Arena"}


def test_find_places_joins_clipped_and_full_spellings_of_street(namesakes):
    assert len(namesakes.find_places("comm ave")) == 11


def test_gazetteer_describes_stations_and_outlying_stops(namesakes):
    places = [
        namesakes.find_places(text)[0].place for text in ("fenway", "cascades", "beacon hill")
    ]
    assert list(map(namesakes.is_unmarked_station, places)) == [True, False, False]
    assert list(map(namesakes.get_outlying_town, places)) == ["", "", "Lynn"]


def test_find_places_extrapolates_streets_to_their_crossing():
    positions_m = {
        "Oak St @ Ash St": (100, 0),
        "Oak St @ Yew St": (500, 0),
        "Elm St @ Fir St": (0, 700),
        "Elm St @ Gum St": (0, 1000),
    }
    stops = [
        Stop(name, name, north_m / METRES_PER_DEGREE, east_m / METRES_PER_DEGREE)
        for name, (north_m, east_m) in positions_m.items()
    ]
    [match] = Gazetteer(stops).find_places("oak and elm")
    assert match.place.name == "Oak St @ Ash St"
    assert match.match_score < MIN_UNASKED_SCORE


@pytest.mark.parametrize("seed", range(5))
def test_find_places_matches_corner_in_any_notation(seed):
    rng = random.Random(seed)

    def decorate_street(name):
        street = name + rng.choice(["", " St", " Av", " Blvd.", " Road"])
        return rng.choice(["{}", "N {}", "SE {}", "{} NW"]).format(street)

    corners = [(one, other) for one in ("Ash", "Blue Hill", "3rd") for other in ("Elm", "41st")]
    rows = []
    for index, corner in enumerate(corners):
        separator = rng.choice([" & ", " @ ", " at ", "/", " + ", " opp ", " - ", " and "])
        name = separator.join(map(decorate_street, rng.sample(corner, 2)))
        name += rng.choice(["", " N/B", " EB", " (Library)"])
        rows.append((str(index), rng.choice([name, name.upper()]), 2000 * index, "", ""))
    gazetteer = build_gazetteer(rows)
    for (stop_id, name, *_), corner in zip(rows, corners, strict=True):
        for text in (name, " and ".join(corner), " at ".join(corner[::-1])):
            assert [m.place.stop_ids for m in gazetteer.find_places(text)] == [(stop_id,)], text
