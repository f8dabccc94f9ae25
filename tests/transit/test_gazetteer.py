import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.common.errors import InputError
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.transit.places.spoken_names import format_spoken_name

STOPS = [
    Stop("1", "FORBES AVE AT MURRAY AVE FS", 40.4380, -79.9230),
    Stop("2", "FORBES AVE OPP MURRAY AVE", 40.4381, -79.9232),
    Stop("3", "MURRAY AVE AT FORBES AVE", 40.4382, -79.9229),
    Stop("4", "FORBES AVE AT S CRAIG ST (MUSEUM)", 40.4445, -79.9487),
    Stop("5", "MAIN ST AT 4TH ST", 40.4050, -79.9100),
    Stop("6", "4TH ST AT MAIN ST", 40.4950, -79.9300),
    Stop("7", "EAST BUSWAY AT NEGLEY STATION A", 40.4565, -79.9325),
    Stop("8", "EAST BUSWAY AT NEGLEY STATION C", 40.4566, -79.9327),
    Stop("9", "Union Station", 40.4440, -79.9920),
    Stop("10", "Platform 2", 40.4441, -79.9921, parent_id="9"),
    Stop("011", "McKeesport", 40.3510, -79.8600),
    Stop("12", "East Hills", 40.4550, -79.8750),
    Stop("13", "Depot", 40.30, -79.80),
    Stop("14", "Depot", 40.60, -80.10),
]
HEADER = "name,aliases,stops,latitude,longitude,radius_m,pronunciation\n"
PLACES = f"""{HEADER}Squirrel Hill,Murray Hill,Forbes Ave at Murray Ave,,,,
Homestead,,,40.4051,-79.9101,500,
Downtown,Town|Café Row,9,,,,
McKeesport,,011,,,,muh keez port
Negley,,,,,,neg lee
"""
INTERSECTION = "Forbes Ave at Murray Ave"


def build_gazetteer(directory, places, encoding="utf-8"):
    (directory / "places.csv").write_text(places, encoding)
    return Gazetteer(STOPS, directory / "places.csv")


@pytest.fixture(scope="module")
def gazetteer(tmp_path_factory):
    return build_gazetteer(tmp_path_factory.mktemp("places"), PLACES)


def get_match_scores(gazetteer, text):
    return {match.place.name: match.match_score for match in gazetteer.find_places(text)}


@pytest.mark.parametrize(
    ("text", "stop_ids"),
    [
        *(
            (text, "1 2 3")
            for text in ["murray and forbes", "Forbes Avenue & Murray", "murray hill"]
        ),
        ("MURRAY AVE AT FORBES AVE NS", "1 2 3"),
        ("craig and forbes", "4"),
        ("craig street", "4"),
        ("the museum", "4"),
        ("negley station", "7 8"),
        ("union station", "9 10"),
        ("mc keesport", "011"),
        ("cafe row", "9"),
        ("stop:2", "2"),
    ],
)
def test_find_places_scores_exact_name_1(gazetteer, text, stop_ids):
    [match] = gazetteer.find_places(text)
    assert (match.place.stop_ids, match.match_score) == (tuple(stop_ids.split()), 1)


def test_find_places_splits_score_between_places_on_street(gazetteer):
    assert get_match_scores(gazetteer, "forbes") == {
        INTERSECTION: 0.5,
        "Forbes Ave at S Craig St": 0.5,
    }


def test_find_places_disambiguates_distant_stops_with_same_name(gazetteer):
    near_homestead = "Main St at 4th St near Homestead"
    scores = get_match_scores(gazetteer, "main and fourth")
    assert list(scores.values()) == [0.5, 0.5]
    assert near_homestead in scores
    assert get_match_scores(gazetteer, "fourth and main in homestead") == {near_homestead: 0.95}


def test_find_places_matches_display_and_spoken_names(gazetteer):
    for place in gazetteer.places:
        assert get_match_scores(gazetteer, place.name) == get_match_scores(
            gazetteer, format_spoken_name(place.name)
        )
        assert get_match_scores(gazetteer, place.name) == {place.name: 1}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("squirel hill", "Squirrel Hill"),
        ("forbs and murry", INTERSECTION),
        ("east hill", "East Hills"),
        ("downtown pittsburgh", "Downtown"),
        ("downtown mckeesport", "McKeesport"),
    ],
)
def test_find_places_scores_approximate_name_below_1(gazetteer, text, name):
    [(best_name, score)] = get_match_scores(gazetteer, text).items()
    assert best_name == name
    assert 0.7 <= score < 1


@pytest.mark.parametrize(
    "text",
    ["cleveland", "homewood", "west hills", "east mckeesport", "murray and craig", "main and fifth",
     "stop:99", ""],
)  # fmt: skip
def test_find_places_scores_unknown_place_low(gazetteer, text):
    assert sum(get_match_scores(gazetteer, text).values()) < 0.5


def test_find_phonetic_matches_returns_spoken_forms(gazetteer):
    assert gazetteer.find_phonetic_matches("mckee spoke", 1) == ["McKeesport"]
    assert gazetteer.find_phonetic_matches("four bs and marie", 3)[0] == "Forbes and Murray"
    assert all(gazetteer.find_places(form) for form in gazetteer.get_spoken_forms())


def test_apply_pronunciations_replaces_whole_words_only(gazetteer):
    spoken_text = gazetteer.apply_pronunciations(
        "From Negley Station to McKeesport, not Negleyville."
    )
    assert spoken_text == "From neg lee Station to muh keez port, not Negleyville."


def test_gazetteer_lists_landmarks_first_without_duplicates(gazetteer):
    names = [place.name for place in gazetteer.places]
    assert names[:4] == ["Squirrel Hill", "Homestead", "Downtown", "McKeesport"]
    assert len(set(names)) == len(names)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_gazetteer_reads_european_csv_dialect(gazetteer, tmp_path, encoding):
    exported_text = "My places\n\n" + PLACES.replace(",", ";").replace(".", ",").replace(
        "name", "Name"
    )
    exported_gazetteer = build_gazetteer(tmp_path, exported_text, encoding)
    assert exported_gazetteer.places == gazetteer.places
    assert get_match_scores(exported_gazetteer, "café row") == {"Downtown": 1}


@pytest.mark.parametrize(
    ("places", "message"),
    [
        (HEADER + "Port,,11", 'line 2: the timetable has no stop "11". Did you mean'),
        (HEADER + "Yard,,depot", "Use one stop id: 13, 14"),
        (HEADER + "Swapped,,,-79.91,40.40", "no stop is within 400 m"),
        (HEADER + "Wide,,,40.4,-79.9,1.500", "digits only"),
        (HEADER + "Nowhere,Lost", "has no stops"),
        (HEADER + ",,1", "the name is missing"),
        (HEADER + "A St,,1\nA Street,,2", "line 3: .* is also on line 2"),
        (HEADER + 'Hill,"Mound, Knoll",1', r"Separate aliases with \|"),
        ("name,alias,stops\nHill,Mound,1", 'Rename it to "aliases"'),
    ],
)
def test_gazetteer_rejects_invalid_places_file(tmp_path, places, message):
    with pytest.raises(InputError, match=message):
        build_gazetteer(tmp_path, places)


@given(st.lists(st.text("AaEt S5#&/()-.'é٣²", max_size=12), max_size=6), st.text(max_size=12))
def test_gazetteer_accepts_arbitrary_stop_names(names, text):
    stops = [Stop(str(i), name, i % 2, 0) for i, name in enumerate(names)]
    gazetteer = Gazetteer(stops)
    ids = [stop_id for place in gazetteer.places for stop_id in place.stop_ids]
    assert len(ids) == len(set(ids))
    assert set(gazetteer.find_phonetic_matches(text, 3)) <= set(gazetteer.get_spoken_forms())
    assert all(
        0 < match.match_score <= 1
        for name in (text, *names)
        for match in gazetteer.find_places(name)
    )


def test_find_places_matches_name_without_common_suffix():
    towns = ["Palo Alto", "Mt View", "Belmont", "San Francisco", "So. San Francisco"]
    gazetteer = Gazetteer([Stop(town, f"{town} Railco") for town in towns])
    assert get_match_scores(gazetteer, "palo alto") == {"Palo Alto Railco": 1}
    assert get_match_scores(gazetteer, "mountain view") == {"Mt View Railco": 1}
    assert get_match_scores(gazetteer, "south san francisco") == {"South San Francisco Railco": 1}
    assert "Belmont" in gazetteer.get_spoken_forms()


@pytest.mark.parametrize("totals_row", ["Total,,,,,,", "Total,,20,40.4051,-79.9101,500,"])
def test_gazetteer_skips_totals_row(tmp_path, gazetteer, totals_row):
    assert build_gazetteer(tmp_path, f"{PLACES}{totals_row}\n").places == gazetteer.places


def test_gazetteer_keeps_place_named_total(tmp_path):
    assert get_match_scores(build_gazetteer(tmp_path, f"{PLACES}Total,,12,,,,\n"), "total") == {
        "Total": 1
    }


def test_gazetteer_excludes_timing_points():
    stops = [Stop("1", "Casino Stop 2"), Stop("2", "BUSWAY RAMP - NO STOP")]
    assert [place.name for place in Gazetteer(stops).places] == ["Casino"]
