"""The wording of trip replies, and steps, in typed calls on a small feed."""

import re
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.transit.small_feed import build_feed_files, write_feed
from voicebot.asr.recognition import Recognition, Status
from voicebot.common.settings import load_settings
from voicebot.common.text_files import flatten_sections, read_toml
from voicebot.dialog.agent import make_text_utterance
from voicebot.dialog.turn import Utterance
from voicebot.domains.bus import trips
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.prompts import BUNDLED_PROMPTS_PATH, load_prompts
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.domains.bus.stop_names import index_names_by_word, shorten_corner_name
from voicebot.domains.bus.task import Subject, Task
from voicebot.domains.bus.trip_nlg import TripContext, TripNarrator
from voicebot.runtime.bot import load_bot
from voicebot.transit.alerts import Alert, AlertScope
from voicebot.transit.network import RealtimeStatus
from voicebot.transit.route import Vehicle
from voicebot.transit.routing.journey import Itinerary, Leg

NOW = datetime(2027, 3, 2, 9)
STOPS = """stop_id,stop_name,stop_lat,stop_lon,wheelchair_boarding
A,Alder,40.00,-80,1
B,Birch,40.02,-80,1
C,Cedar,40.04,-80,1
D,Dogwood,40.06,-80,1
E,Elm,40.08,-80,2
F,Fir,40.10,-80,
G,Gum,40.024,-80,
"""
TRIPS = {  # with their wheelchair_accessible
    "1 A 09:04 B 09:10 E 09:20 F 09:30": 1,
    "1 A 09:34 B 09:40 E 09:50 F 10:00": 1,
    "4 G 15:00 F 15:30": 1,
    "2 B 09:20 C 09:30": 1,
    "2 B 09:50 C 10:00": 1,
    "3 C 09:40 D 09:50": 2,
    "3 C 10:10 D 10:20": 2,
}
SHORT_TRIP, LONG_TRIP = "from Alder to Birch now", "from Alder to Dogwood now"


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    directory = tmp_path_factory.mktemp("city")
    trip_rows = ["route_id,service_id,trip_id,wheelchair_accessible"] + [
        f"{trip[0]},daily,t{index},{flag}" for index, (trip, flag) in enumerate(TRIPS.items())
    ]
    files = build_feed_files(*TRIPS, stops=STOPS.splitlines())
    files["trips.txt"] = "\n".join(trip_rows)
    overrides = {"data_dir": directory, "timetable.feed": write_feed(directory / "feed", files)}
    return load_bot(load_settings(overrides=overrides), RulesPolicy())


@pytest.fixture(scope="module")
def run_call(bot):
    """Return a function that runs a call. A `timedelta` among its lines advances the clock."""

    def run_call(*lines, **network_changes):
        domain = bot.agent.domain
        network = replace(domain.network, **network_changes)
        agent = replace(bot.agent, domain=replace(domain, network=network))
        call, turns, now = agent.start_call()[0], [], NOW
        for line in lines:
            if isinstance(line, timedelta):
                now += line
                continue
            utterance = make_text_utterance(line, call) if isinstance(line, str) else line
            call, turn = agent.process_turn(call, utterance, now)
            turns.append(turn)
        return turns

    return run_call


@pytest.fixture(scope="module")
def narrate(bot):
    def narrate(*legs, origin="Mill", destination="Farm", prompts=None, **options):
        gazetteer = bot.agent.domain.nlu_parser.gazetteer
        nlg = TemplateNlg(load_prompts(prompts), gazetteer, bot.timetable)
        context = TripContext(Itinerary(legs), origin, destination, NOW, **options)
        phrases = TripNarrator(nlg, context).add_whole_trip().phrases
        return " ".join(phrase.display_text for phrase in phrases)

    return narrate


def make_leg(route, start, start_minute, end, end_minute, **fields):
    depart, arrive = (NOW + timedelta(minutes=minute) for minute in (start_minute, end_minute))
    mode, fields = ("ride", {"headsign": "Quay"} | fields) if route else ("walk", fields)
    return Leg(mode, route, None, start, end, start, end, depart, arrive, **fields)


def make_barge_in(text):
    return Utterance(Recognition(text, 1.0, Status.SUCCESS), played_phrase_count=0)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "In 4 minutes, take the 7 bus toward Quay from Mill. Get off at Farm, at 9:20 AM."),
        ({"platform": "3"}, "from Mill, platform 3. Get off"),
        ({"must_book": True}, "That ride must be booked by phone."),
        ({"pickup_on_request": True}, "Signal the driver"),
        ({"drop_off_on_request": True}, "Tell the driver"),
        ({"drop_off_on_request": True, "vehicle": Vehicle.RAIL}, "Tell the crew"),
        ({"pickup_on_request": True, "vehicle": Vehicle.FERRY}, "where the crew can see you"),
        ({"realtime": True}, "Go to Mill. The 7 bus toward Quay is expected in 4 minutes."),
        ({"to_zone_offset_s": -3600}, "Get off at Farm, at 8:20 AM local time."),
        (
            {"headway_s": 600},
            "Go to Mill. Take the 7 bus toward Quay. It comes about every 10 minutes. "
            "Get off at Farm, after about 16 minutes.",
        ),
    ],
)
def test_narrator_states_ride_attributes(narrate, fields, expected):
    assert expected in narrate(make_leg("7", "Mill", 4, "Farm", 20, **fields))


def test_narrator_states_each_walk(narrate):
    assert narrate(
        make_leg(None, "Mill", 1, "Oak", 4, is_distance_estimated=True),
        make_leg("7", "Oak", 4, "Ash", 10),
        make_leg(None, "Ash", 10, "Ash", 14, distance_m=250),
        make_leg("8", "Ash", 15, "Yew", 20),
        make_leg(None, "Yew", 20, "Farm", 21),
    ) == (
        "From Mill, walk about 3 minutes to Oak. In 4 minutes, take the 7 bus toward Quay. "
        "Get off at Ash, and walk 4 minutes to your connection. "
        "Take the 8 bus toward Quay, at 9:15 AM. "
        "Get off at Yew, and walk 1 minute to Farm. You arrive at 9:21 AM."
    )


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ("Main St @ Oak St", "Main St @ Oak St, a minute from Elm St."),
        ("Ash St @ Oak St", "Ash St @ Oak St, a minute from Main St @ Elm St."),
        ("90 Main St opp Elm St", "90 Main St opp Elm St, a minute away."),
    ],
)
def test_narrator_merges_one_minute_walk_into_first_ride(narrate, stop, expected):
    origin = "Main St @ Elm St"
    legs = make_leg(None, origin, 3, stop, 4), make_leg("7", stop, 4, "Farm", 20)
    assert f"take the 7 bus toward Quay from {expected}" in narrate(*legs, origin=origin)


def test_narrator_gives_walk_without_ride(narrate):
    reply = narrate(make_leg(None, "Mill", 0, "Farm", 5))
    assert reply == "Right now, walk 5 minutes from Mill to Farm. You arrive at 9:05 AM."


def test_narrator_states_through_service(narrate):
    through_ride = make_leg("22", "Oak", 10, "Farm", 20, stay_on_board=True)
    reply = narrate(make_leg("7", "Mill", 4, "Oak", 10), through_ride)
    assert "Stay on board at Oak, where it becomes the 22 bus toward Quay. Get off" in reply


def test_narrator_names_places_that_differ_from_stops(narrate):
    reply = narrate(make_leg("7", "Oak", 4, "Ash", 20))
    assert "from Oak, near Mill. Get off at Ash, for Farm, at" in reply


def test_narrator_omits_place_that_stop_name_contains(narrate):
    ride = make_leg("7", "Oak St @ North Station", 4, "Farm", 20)
    assert "near" not in narrate(ride, origin="North Station")


@pytest.mark.parametrize(
    ("stop", "destination"),
    [
        ("Elm St opp Oak St - City Zoo", "Elm St @ Ash St - City Zoo"),
        ("168 St", "168 St - Washington Hts"),
        ("86 St", "86 St on the 6"),
        ("Broadway", "Broadway near Elm"),
    ],
)
def test_narrator_omits_place_that_shares_label_with_stop(narrate, stop, destination):
    reply = narrate(make_leg("7", "Mill", 4, stop, 20), destination=destination)
    assert reply.endswith(f"Get off at {stop}, at 9:20 AM.")


def test_narrator_omits_reordered_station_name(narrate):
    assert "Union Sq - 14 St, and walk 3 minutes to your connection." in narrate(
        make_leg("7", "Mill", 4, "Union Sq - 14 St", 10),
        make_leg(None, "Union Sq - 14 St", 10, "14 St - Union Sq", 13, distance_m=140),
        make_leg("8", "14 St - Union Sq", 15, "Farm", 20),
    )


@pytest.mark.parametrize(
    ("is_within_station", "expected"),
    [(True, "Get off at Oak, for City Zoo, at 9:10 AM."), (False, "walk 3 minutes to City Zoo.")],
)
def test_narrator_ends_trip_at_callers_place(narrate, is_within_station, expected):
    walk = make_leg(None, "Oak", 10, "Station/City Zoo", 13, is_within_station=is_within_station)
    assert expected in narrate(make_leg("7", "Mill", 4, "Oak", 10), walk, destination="City Zoo")


def test_long_direct_trip_has_own_step_only_for_final_walk(run_call, monkeypatch):
    monkeypatch.setattr(trips, "_MAX_WHOLE_TRIP_WORDS", {1: 10})
    first, last = run_call("from Alder to Gum now", "yes")
    assert re.search(r"Alder. With no changes, you reach Gum at 9:\d\d. Next step\?$", first.reply)
    assert last.reply.startswith("Get off at Birch, and walk")
    assert run_call(SHORT_TRIP)[0].reply.endswith("Get off at Birch, at 9:10 AM. Anything else?")


def test_narrator_states_each_change_of_day(narrate):
    reply = narrate(make_leg("7", "Mill", 38 * 60, "Farm", 40 * 60))
    assert reply.startswith("Tomorrow at 11:00 PM, take")
    assert reply.endswith("Get off at Farm, on Thursday at 1:00 AM.")


def test_narrator_marks_ride_without_prediction_as_scheduled(narrate):
    legs = make_leg("7", "Mill", 4, "Oak", 10, realtime=True), make_leg("8", "Oak", 15, "Farm", 20)
    assert "toward Quay, scheduled at 9:15 AM." in narrate(*legs, has_realtime_source=True)


def test_replacement_prompt_may_use_route_and_time(narrate, tmp_path):
    (path := tmp_path / "prompts.toml").write_text(
        '[trip]\nride = "The $route leaves $stop at $time."\narrive = "Reach $stop at $time."'
    )
    reply = narrate(make_leg("7", "Mill", 4, "Farm", 20), prompts=path)
    assert reply == "The 7 leaves Mill at 9:04 AM today. Reach Farm at 9:20 AM."


@pytest.mark.parametrize(
    ("name", "other_name", "expected"),
    [
        ("N Adams St @ Libby Rd", "Libby Rd @ Adams St", "Adams & Libby"),
        ("Adams St opp Libby Rd near Oak St", "", "Adams opp Libby"),
        ("SE 82nd & Holgate", "SE Holgate & 82nd", "82nd & Holgate"),
        ("22nd St @ North Av", "", "22nd St @ North Av"),
        ("E St @ Oak St", "", "E St @ Oak"),
        ("NE Glisan & 21st", "NW Glisan & 21st", "NE Glisan & 21st"),
        ("Park St @ Main St", "Park Ave @ Main St", "Park St @ Main St"),
        ("Park St @ Main St", "PARK AVE @ MAIN ST", "Park St @ Main St"),
        ("Elm St @ Main St in Hull", "", "Elm & Main in Hull"),
        ("Park St @ Park Ave", "", "Park St @ Park Ave"),
        ("Park Street", "", "Park Street"),
    ],
)
def test_shorten_corner_name_omits_only_redundant_words(name, other_name, expected):
    assert shorten_corner_name(name, index_names_by_word([name, other_name])) == expected


def test_short_trip_is_given_whole_with_short_first_phrase(run_call):
    [turn] = run_call("from Alder to Cedar now")
    assert turn.phrases[0].tts_text == "in four minutes,"
    assert turn.reply.endswith("Get off at Cedar, at 9:30 AM. Anything else?")


@pytest.mark.parametrize(
    "answer", ["yes", "yes thank you", "okay", "1", "next step", "go on", "and then"]
)
def test_long_trip_is_given_in_steps(run_call, answer):
    turns = run_call(LONG_TRIP, answer, answer)
    assert [turn.reply for turn in turns] == [
        "In 4 minutes, take the 1 bus toward Fir from Alder. "
        "Change twice, reaching Dogwood at 9:50. Next step?",
        "At Birch, change to the 2 bus toward Cedar, at 9:20 AM. Next step?",
        "At Cedar, change to the 3 bus toward Dogwood, at 9:40 AM. "
        "Get off at Dogwood, at 9:50 AM. Anything else?",
    ]
    assert [len(turn.to_json()["itinerary"]["legs"]) for turn in turns] == [3, 3, 3]


@pytest.mark.parametrize("answer", ["no", "thanks", "no thanks", "okay thanks"])
def test_declining_ends_steps_but_not_call(run_call, answer):
    _, declined, resumed = run_call(LONG_TRIP, answer, "next step")
    assert declined.reply.startswith("Anything else?")
    assert resumed.reply.startswith("At Birch")


@pytest.mark.parametrize("request_", ["repeat", "speak more slowly", make_barge_in("hello")])
def test_repetition_gives_current_step(run_call, request_):
    _, step, repeated, last = run_call(LONG_TRIP, "yes", request_, "yes")
    assert (repeated.reply, repeated.itinerary) == (step.reply, step.itinerary)
    assert last.reply.startswith("At Cedar")


@pytest.mark.parametrize("line", ["", "blah blah", "help", "how long does it take"])
def test_step_offer_survives_other_turn(run_call, line):
    assert run_call(LONG_TRIP, line, "yes")[-1].reply.startswith("At Birch")


def test_next_bus_during_steps_gives_later_trip(run_call):
    assert run_call(LONG_TRIP, "yes", "next bus")[-1].reply.startswith("At 9:34 AM, take the 1")


def test_next_step_after_last_step_reports_end(run_call):
    assert run_call(SHORT_TRIP, "next step")[-1].reply.startswith("That's the whole trip.")


def test_repetition_updates_countdown(run_call):
    wait = timedelta(minutes=3)
    _, soon, late = run_call(SHORT_TRIP, wait, "repeat", wait, "repeat")
    assert soon.reply.startswith("In 1 minute, take")
    assert soon.spoken.startswith("in one minute, take")
    assert late.reply.startswith("At 9:04 AM, take")
    assert late.reply.endswith("already left. Anything else?")


def test_repetition_changes_only_countdown(run_call):
    lines = timedelta(minutes=4), SHORT_TRIP, timedelta(minutes=1), "repeat"
    first, repeated = run_call(*lines, realtime_status=RealtimeStatus.UNAVAILABLE)
    assert "scheduled right now." in first.reply
    assert "scheduled at 9:04 AM." in repeated.reply
    assert "unavailable right now." in repeated.reply


def test_speech_rate_holds_until_call_ends(run_call):
    turns = run_call("slower", "slower", "slower", "start over", "faster", "goodbye", "hello")
    assert [turn.speech_rate for turn in turns] == [0.82, 0.7, 0.7, 0.7, 0.82, 0.82, 1.0]
    assert turns[0].action is Action.REPEAT


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["yes", "go on", "repeat", "slower", "help", "blah"]), max_size=6))
def test_steps_never_skip_or_change_trip(run_call, lines):
    turns = [turn for turn in run_call(LONG_TRIP, *lines) if turn.itinerary]
    indices = [turn.prompt.step_index for turn in turns]
    assert all(later - earlier in (0, 1) for earlier, later in pairwise(indices))
    assert len({turn.itinerary for turn in turns}) == 1


@pytest.mark.parametrize(
    ("destination", "expected"),
    [
        ("Birch", "listed as wheelchair accessible"),
        ("Fir", "doesn't say"),
        ("Elm", "Elm is not wheelchair accessible"),
        ("Dogwood", "This trip is not wheelchair accessible"),
    ],
)
def test_wheelchair_preference_replans_and_states_access(run_call, destination, expected):
    first, turn = run_call(f"from Alder to {destination} now", "I'm in a wheelchair")
    assert "wheelchair" not in first.reply
    assert expected in turn.reply


def test_live_notices_are_given_once_per_call(run_call):
    scope = AlertScope(route_indices=frozenset({0}))
    alerts = (
        Alert("a", "Buses are detoured.", scopes=(scope,)),
        Alert("b", "The elevator is closed.", effect="ACCESSIBILITY_ISSUE", scopes=(scope,)),
        Alert("c", "Route 3 is delayed.", scopes=(AlertScope(route_indices=frozenset({2})),)),
    )
    first, interrupted, _, second = run_call(
        SHORT_TRIP,
        make_barge_in("hello"),
        "start over",
        SHORT_TRIP,
        alerts=alerts,
        realtime_status=RealtimeStatus.UNAVAILABLE,
    )
    notices = "Live times are unavailable right now. Service alert: Buses are detoured."
    assert first.reply.endswith(f"9:10 AM. {notices} Anything else?")
    assert interrupted.reply == first.reply
    assert second.reply == first.reply.replace(f" {notices}", "")
    assert "is scheduled in 4 minutes" in second.reply


def test_long_alert_is_cut_after_sentence(run_call):
    text = f"Detour at St. Johns. Use the next stop. {'Read more. ' * 20}"
    alerts = (Alert("a", text, scopes=(AlertScope(is_agency_wide=True),)),)
    [turn] = run_call(SHORT_TRIP, alerts=alerts)
    assert f"St. Johns. Use the next stop. {'Read more. ' * 8}Anything else?" in turn.reply


def test_departures_get_live_notices_once(bot, run_call):
    alerts = (Alert("a", "Buses are detoured.", scopes=(AlertScope(stop_ids=frozenset("A")),)),)
    domain = bot.agent.domain
    network = replace(domain.network, alerts=alerts)
    task = Task(Subject.DEPARTURES, (AnswerKind.DEPARTURES,))
    dialog = replace(domain.start_dialog(), slots=run_call("from Alder")[0].slots)
    is_spoken = []
    for _ in range(2):
        dialog, phrases = domain.action_executor.execute_action(
            Action.ANSWER, replace(dialog, task=task), network, NOW
        )
        is_spoken.append(phrases[-2].display_text == "Service alert: Buses are detoured.")
        assert dialog.prompt.alerts == ("Buses are detoured.",)
    assert is_spoken == [True, False]


def test_only_notices_apologize():
    """A reply has at most one notice, so it then has at most one apology."""
    for key, text in flatten_sections(read_toml(BUNDLED_PROMPTS_PATH)).items():
        apology_count = len(re.findall("(?i)sorry|afraid|apolog|my mistake", text))
        assert apology_count <= (key.startswith("notice.") and key != "notice.feed_expired"), key
