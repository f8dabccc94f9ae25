import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from voicebot.transit.places.names import build_name_key, format_display_name
from voicebot.transit.places.spoken_names import format_spoken_name


@pytest.mark.parametrize(
    ("feed_name", "expected"),
    [
        ("FORBES AVE AT MURRAY AVE FS", "Forbes Ave at Murray Ave"),
        ("MCKNIGHT RD OPP O'HARA ST NS (VFW BLDG)", "McKnight Rd opp O'Hara St (VFW Bldg)"),
        ("ST ANNE'S  AT 5TH ST", "St Anne's at 5th St"),
        ("THE FAIRWAYS", "The Fairways"),
        ("\x1b[32mRua Sa\u0303o\tJoão\x00", "Rua São João"),
    ],
)
def test_format_display_name_normalizes_feed_name(feed_name, expected):
    assert format_display_name(feed_name) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("FORBES AVE AT MURRAY AVE FS", "Forbes Avenue at Murray Avenue"),
        ("St. Clair St & E 5th Ave", "Saint Clair Street and East Fifth Avenue"),
        ("Dr King Dr opp N St Clair St", "Doctor King Drive opposite North Saint Clair Street"),
        ("MT TROY RD AT #2605", "Mount Troy Road at number Twenty Six Oh Five"),
        ("E St + Ave E", "E Street and Avenue E"),
        ("Main St NW/21st St", "Main Street Northwest, Twenty First Street"),
        ("Wood St Station (Giant Eagle)", "Wood Street Station, Giant Eagle"),
        ("Century III Mall", "Century Three Mall"),
    ],
)
def test_format_spoken_name_expands_abbreviations(name, expected):
    assert format_spoken_name(name) == expected


@given(st.integers(1, 99_999))
@example(12980)
@example(10005)
def test_build_name_key_matches_spoken_house_number(number):
    name = f"Main St at #{number}"
    assert "".join(build_name_key(format_spoken_name(name))) == "".join(build_name_key(name))
