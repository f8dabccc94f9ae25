import pytest
from hypothesis import given
from hypothesis import strategies as st

from voicebot.transit.places.names import format_display_name
from voicebot.transit.places.place import Stop
from voicebot.transit.places.spoken_names import NamePronouncer, format_spoken_name

SPOKEN_NAMES = {
    # Directions of travel
    "Elm St N/B": "Elm Street northbound",
    "DALE MABRY HWY @ 22ND AV S/B": "Dale Mabry Highway at Twenty Second Avenue southbound",
    "56 St EB @ Fowler Av": "Fifty Sixth Street eastbound at Fowler Avenue",
    # Saint, Street, Doctor and Drive
    "Port St Agnes": "Port Saint Agnes",
    "Bay St Louis": "Bay Saint Louis",
    "Port St Station": "Port Street Station",
    "St Johns": "Saint Johns",
    "Main St Station": "Main Street Station",
    "Main St Market": "Main Street Market",
    "12 St Botolph St": "Twelve Saint Botolph Street",
    "6800 Block NW St Helens": "Sixty Eight Hundred Block Northwest Saint Helens",
    "E Dr M L King Jr Blvd": "East Doctor M L King Junior Boulevard",
    "Civic Dr MAX Station": "Civic Drive Max Station",
    # Street numbers and house numbers
    "47 St": "Forty Seventh Street",
    "125 St": "One Hundred Twenty Fifth Street",
    "34 St Penn Station": "Thirty Fourth Street Penn Station",
    "63 Dr - Rego Park": "Sixty Third Drive, Rego Park",
    "47-50 Sts": "Forty Seventh to Fiftieth Streets",
    "47 Court St": "Forty Seven Court Street",
    "47 Avenue A": "Forty Seven Avenue A",
    "100 Avenue of the Americas": "One Hundred Avenue of the Americas",
    "40 Second Ave": "Forty, Second Avenue",
    "11400 Block": "Eleven Four Hundred Block",
    "133 - 135 Elm St": "One Thirty Three to One Thirty Five Elm Street",
    "US 41 @ SR 60": "U S Forty One at State Road Sixty",
    "Hwy 99E & I-205": "Highway Ninety Nine E and I Two Oh Five",
    # Abbreviations
    "Acacia Bvd": "Acacia Boulevard",
    "Gandy Bl @ Palm Wy": "Gandy Boulevard at Palm Way",
    "Bay Cswy P&R": "Bay Causeway Park and Ride",
    "Lincoln Hs opp Gateway T.C.": "Lincoln High School opposite Gateway Transit Center",
    "Portland Int'l Arpt": "Portland International Airport",
    # Initialisms and words
    "NATC TERMINAL": "N A T C Terminal",
    "PSU": "P S U",
    "OHSU": "O H S U",
    "JFK/UMass": "J F K, U Mass",
    "Kendall/MIT": "Kendall, M I T",
    "Tigard WES Station": "Tigard Wes Station",
    "Fremont BART": "Fremont Bart",
    "FIFTH AVE AT WORLD GYM": "Fifth Avenue at World Gym",
    "OAK ST @ 5th AVE": "Oak Street at Fifth Avenue",
    # Compass directions and letters
    "261 S Franklin St": "Two Sixty One South Franklin Street",
    "Charles St S": "Charles Street South",
    "5th Ave N": "Fifth Avenue North",
    "Avenue N": "Avenue N",
    "Summer St @ E St": "Summer Street at E Street",
    "SE Cesar E Chavez Blvd": "Southeast Cesar E Chavez Boulevard",
    "Terminal E": "Terminal E",
    "Varley St N225": "Varley Street N Two Twenty Five",
    # Pauses
    "Times Sq-42 St": "Times Square, Forty Second Street",
    "Lexington Av/59 St": "Lexington Avenue, Fifty Ninth Street",
    "Beaverton-Hillsdale Hwy": "Beaverton Hillsdale Highway",
}


@pytest.mark.parametrize(("name", "expected"), SPOKEN_NAMES.items())
def test_format_spoken_name_follows_local_usage(name, expected):
    assert format_spoken_name(name) == expected
    assert format_spoken_name(format_display_name(name)) == expected


_TOKENS = sorted({token for name in SPOKEN_NAMES for token in name.split()} | {"_", "٣", "0"})


@given(st.lists(st.sampled_from(_TOKENS) | st.text(max_size=3), max_size=8).map(" ".join))
def test_format_spoken_name_leaves_no_digit_or_symbol(name):
    assert not set(format_spoken_name(name)) & set("0123456789&@#/()_")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Couch St", "KOOCH Street"),
        ("Glisan St", "Glee-san Street"),
        ("NATC Terminal", "N eigh T C Terminal"),
        ("Avenue A", "Avenue eigh"),
        ("Save A Lot", "Save A Lot"),
    ],
)
def test_format_tts_name_prefers_places_file_then_feed_then_rules(name, expected):
    stops = [
        Stop("1", "COUCH ST", spoken_name="Cowch Street"),
        Stop("2", "GLISAN ST", spoken_name="Glee-san Street"),
    ]
    pronouncer = NamePronouncer(stops, lambda text: text.replace("Couch", "KOOCH"))
    assert pronouncer.format_tts_name(name) == expected
