"""Counterbalanced assignment of conditions and tasks to participants."""

from random import Random

from voicebot.study.protocol import Protocol, Task


def assign_trials(protocol: Protocol, counterbalance_index: int) -> list[tuple[str, Task]]:
    """Return the (condition name, task) sequence for the 0-based `counterbalance_index`.

    Indices form blocks in which each condition order occurs once. A block shares one task order, so
    that task difficulty is not confounded with condition.
    """
    condition_count = len(protocol.conditions)
    if protocol.design == "within":
        orders = build_latin_square(condition_count)
    else:
        orders = [[index] for index in range(condition_count)]
    block_index, order_index = divmod(counterbalance_index, len(orders))
    rng = Random(f"assignment/{protocol.seed}/{block_index}")
    rng.shuffle(orders)
    names = [protocol.conditions[index].name for index in orders[order_index]]
    trial_conditions = [name for name in names for _ in range(protocol.calls_per_condition)]
    return list(
        zip(trial_conditions, rng.sample(protocol.tasks, len(trial_conditions)), strict=True)
    )


def build_latin_square(size: int) -> list[list[int]]:
    """Return the rows of a Williams design, balanced for position and first-order carryover."""
    first_row = [(step + 1) // 2 if step % 2 else -(step // 2) for step in range(size)]
    rows = [[(value + shift) % size for value in first_row] for shift in range(size)]
    return rows + [row[::-1] for row in rows] if size % 2 and size > 1 else rows
