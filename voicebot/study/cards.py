"""Task cards: the request that a participant is to make, and its reference itinerary."""

from dataclasses import dataclass
from datetime import date
from random import Random

from voicebot.common.errors import InputError
from voicebot.dialog.formatting import format_clock_time, format_date_time
from voicebot.runtime.bot import Bot
from voicebot.simulation.goals import GoalGenerator
from voicebot.study.protocol import Task
from voicebot.transit.places.place import Place
from voicebot.transit.routing.journey import Itinerary, Query

_MAX_ATTEMPTS_PER_TASK = 50


@dataclass(frozen=True)
class TaskCard:
    task: Task
    origin: Place
    destination: Place
    trip: Itinerary

    @classmethod
    def from_task(cls, task: Task, bot: Bot) -> "TaskCard":
        origin = _resolve_place(task.origin, bot)
        destination = _resolve_place(task.destination, bot)
        query = Query(origin.stop_ids, destination.stop_ids, task.time, task.arrive_by)
        trip = bot.planner.plan_trip(query)
        if not isinstance(trip, Itinerary) or trip.depart < task.now:
            raise InputError(
                f"The timetable has no trip for the task from {task.origin} to {task.destination} "
                f"at {task.time:%Y-%m-%d %H:%M}. Change it in the protocol."
            )
        return cls(task, origin, destination, trip)

    @property
    def display_fields(self) -> dict[str, str]:
        """Return the card's labels and values as displayed to the participant."""
        task = self.task
        time_text = (
            "now"
            if task.time == task.now
            else format_date_time(task.time, task.now.date()).display_text
        )
        return {
            "It is": f"{task.now:%A}, {format_clock_time(task.now).display_text}",
            "From": self.origin.name,
            "To": self.destination.name,
            "Arrive by" if task.arrive_by else "Leave": time_text,
        }


def sample_tasks(bot: Bot, day: date, count: int) -> list[Task]:
    """Return `count` random tasks on `day`, each with unambiguous places and a bus leg."""
    goal_generator = GoalGenerator(
        list(bot.agent.domain.nlu_parser.gazetteer.places), bot.planner, day
    )
    rng = Random(f"tasks/{bot.settings.seed}")
    tasks: list[Task] = []
    for _ in range(count * _MAX_ATTEMPTS_PER_TASK):
        goal = goal_generator.sample_goal(rng)
        endpoints = [goal.origin, goal.destination]
        has_ride = any(leg.mode == "ride" for leg in goal.trip.legs)
        if has_ride and all(_find_exact_places(place.name, bot) == [place] for place in endpoints):
            names = {"origin": goal.origin.name, "destination": goal.destination.name}
            arrive_by = goal.time_kind == "by"
            tasks.append(Task(now=goal.now, time=goal.time, arrive_by=arrive_by, **names))
        if len(tasks) == count:
            return tasks
    raise InputError(f"The timetable has too few trips on {day}. Pass another date with --now.")


def _find_exact_places(name: str, bot: Bot) -> list[Place]:
    return [
        match.place
        for match in bot.agent.domain.nlu_parser.gazetteer.find_places(name)
        if match.match_score == 1
    ]


def _resolve_place(name: str, bot: Bot) -> Place:
    if not (places := _find_exact_places(name, bot)):
        raise InputError(
            f'Task place "{name}" has no exact match in the timetable. Change it in the protocol.'
        )
    return places[0]
