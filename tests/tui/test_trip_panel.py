from dataclasses import replace
from datetime import datetime, timedelta

from textual.app import App

from voicebot.dialog.agent import make_text_utterance
from voicebot.domains.bus.answer import Answer, AnswerKind
from voicebot.session.events import TurnCommitted
from voicebot.transit.routing.journey import Itinerary, Leg
from voicebot.tui.trip_panel import TripPanel

NOW = datetime(2027, 3, 2, 9)


def make_turn(fake_bot, line):
    agent = fake_bot[0].agent
    call = agent.start_call()[0]
    return agent.process_turn(call, make_text_utterance(line, call), NOW)[1]


def make_leg(route, start, end, minute, **fields):
    times = (NOW + timedelta(minutes=minute + offset) for offset in (0, 5))
    return Leg("ride" if route else "walk", route, None, start, end, start, end, *times, **fields)


async def render_panel(turn, max_height=20):
    async with App().run_test(size=(60, 24)) as pilot:
        await pilot.app.mount(panel := TripPanel())
        panel.styles.max_height = max_height
        panel.show_turns([TurnCommitted(turn, {})])
        await pilot.pause()
        return [" ".join(row.split()) for row in panel.render().plain.splitlines()]


async def test_trip_panel_shows_details_and_scrolls_to_step(fake_bot):
    live = {"realtime": True, "scheduled_depart": NOW - timedelta(minutes=2)}
    legs = (
        make_leg("7", "Mill", "Oak", 0, headsign="Quay", platform="3", **live),
        make_leg("22", "Oak", "Ash", 5, stay_on_board=True),
        make_leg(None, "Ash", "Yew", 10, is_distance_estimated=True),
        make_leg("Red Line", "Yew", "Farm", 20, headway_s=600),
    )
    turn = make_turn(fake_bot, "from Oakland to the airport now")
    prompt = replace(turn.prompt, itinerary=Itinerary(legs), alerts=("[b]Detour",), step_index=1)
    turn = replace(turn, prompt=prompt)
    rows = await render_panel(turn)
    assert rows == [
        "! [b]Detour",
        "7 9:00 AM ┌ Mill",
        "live +2 │ to Quay · platform 3",
        "9:05 AM └ Oak",
        "22 9:05 AM ┌ Oak",
        "│ stay on board",
        "9:10 AM └ Ash",
        "walk ~5 min ┊ to Yew",
        "Red ~9:20 AM ┌ Yew",
        "│ every 10 min",
        "~9:25 AM └ Farm",
    ]
    assert await render_panel(turn, max_height=6) == [rows[0], *rows[6:]]


async def test_trip_panel_lists_departures(fake_bot):
    turn = make_turn(fake_bot, "from Oakland to the airport now")
    board = fake_bot[0].agent.domain.network.departures
    first, second = board.list_departures(turn.slots.origin.value.stop_ids, NOW, count=2)
    answer = Answer(
        AnswerKind.DEPARTURES, [first.to_json(), replace(second, realtime=True).to_json()]
    )
    turn = replace(turn, prompt=replace(turn.prompt, itinerary=None, answers=(answer,)))
    assert await render_panel(turn) == [
        f"{first.route} 9:{first.depart:%M} AM to {first.headsign}",
        f"{second.route} 9:{second.depart:%M} AM live to {second.headsign}",
    ]
