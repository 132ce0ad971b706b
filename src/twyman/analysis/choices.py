"""The control and the goals: as the user named them, or guessed from the names, with a sentence that says so."""

from collections.abc import Mapping, Sequence

from twyman.analysis import guess
from twyman.errors import InputError, suggest
from twyman.query.relation import plain_name
from twyman.scorecard import Goal
from twyman.spec.values import fold
from twyman.wording import listed

FLAGS = {"oec": "--oec", "guardrail": "--guardrails", "diagnostic": "--metrics", "quality": "--quality"}


def control(named: str | None, variants: Sequence[str], where: str) -> tuple[str, list[str]]:
    found = [name for name in variants if fold(name) == fold(named)] if named else guess.controls(variants)
    if len(found) == 1:
        return found[0], [] if named else [f"The control is '{found[0]}' (--control)."]
    if named:
        raise InputError(f"--control: there is no variant '{named}' in {where}. {suggest(named, variants)}")
    raise InputError(f"Cannot tell the control in {where}. Name it with --control. {suggest('', variants)}")


def goals(named: Mapping[str, Goal], clues: Mapping[str, str]) -> tuple[dict[str, Goal], list[str]]:
    """`clues` gives, for each metric, the name to guess its goal from."""
    metrics = {plain_name(metric): metric for metric in clues}
    given: dict[str, Goal] = {}
    for name, goal in named.items():
        if plain_name(name) not in metrics:
            raise InputError(f"--goals: '{name}' is not one of the metrics. {suggest(name, clues)}")
        given[metrics[plain_name(name)]] = goal
    guessed = {metric: guess.goal(clue) for metric, clue in clues.items() if metric not in given}
    said = []
    if lower := [name for name, goal in guessed.items() if goal == "decrease"]:
        said.append(f"Lower is better for {listed(lower)}; higher for the rest (--goals NAME=increase).")
    elif guessed:
        said.append(f"Higher is better for {listed(guessed)} (--goals NAME=decrease).")
    return guessed | given, said
