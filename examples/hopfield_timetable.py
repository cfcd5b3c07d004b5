"""
A timetable as a QUBO
=====================

Write a school's timetable as a quadratic unconstrained binary optimisation problem, solve it, and
draw each class's week. A variable is 1 if a class has a subject in a period. Hard constraints are
large penalties, and the teachers' preferences are small costs.
"""

import argparse
from collections import Counter
from itertools import combinations, product

import matplotlib.pyplot as plt

from skrnn.hopfield import minimize_qubo

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri"]
HOURS = [9, 10, 11, 13]
CLASSES = ["7A", "7B", "8A", "8B"]
# Each subject's lessons per week, and its teacher in each class. They fill all 20 periods.
SUBJECTS = {
    "Maths": (5, ["Noether", "Noether", "Euler", "Euler"]),
    "English": (4, ["Austen", "Achebe", "Austen", "Achebe"]),
    "Science": (4, ["Curie", "Curie", "Curie", "Curie"]),
    "History": (3, ["Gibbon", "Gibbon", "Gibbon", "Gibbon"]),
    "Art": (2, ["Kahlo", "Kahlo", "Kahlo", "Kahlo"]),
    "Sport": (2, ["Owens", "Owens", "Owens", "Owens"]),
}
DAYS_OFF = {"Kahlo": ["Mon", "Tue"], "Gibbon": ["Fri"], "Owens": ["Wed"]}
UNWANTED_HOURS = {"Maths": [13], "Sport": [9, 10]}
PENALTY = 5

LESSONS = list(product(CLASSES, SUBJECTS, DAYS, HOURS))


def teacher(group, subject):
    return SUBJECTS[subject][1][CLASSES.index(group)]


def rules():
    """Yield (lessons, fewest, most): how many of those lessons may take place."""
    sets = {}
    for lesson in LESSONS:
        group, subject, day, hour = lesson
        name, weekly = teacher(group, subject), SUBJECTS[subject][0]
        for rule in [
            (("a class has one lesson at a time", group, day, hour), 1, 1),
            (("a subject gets all its lessons", group, subject), weekly, weekly),
            (("a subject comes once a day at most", group, subject, day), 0, 1),
            (("a teacher is in one room, or off", name, day, hour), 0, works(name, day)),
        ]:
            sets.setdefault(rule, []).append(lesson)
    for (_, fewest, most), lessons in sets.items():
        yield lessons, fewest, most


def works(name, day):
    return int(day not in DAYS_OFF.get(name, []))


def is_unwanted(lesson):
    _, subject, _, hour = lesson
    return hour in UNWANTED_HOURS.get(subject, [])


def write_qubo():
    """With s lessons of a set chosen, (s - fewest) (s - most) is 0 if the rule holds, else more.

    That needs `most` to be `fewest` or one more. Since x^2 = x, s^2 is s plus twice each pair.
    """
    Q = Counter({(lesson, lesson): int(is_unwanted(lesson)) for lesson in LESSONS})
    for lessons, fewest, most in rules():
        for lesson in lessons:
            Q[lesson, lesson] += PENALTY * (1 - fewest - most)
        for pair in combinations(lessons, 2):
            Q[pair] += 2 * PENALTY
    return Q


def draw(chosen, title):
    figure, panels = plt.subplots(2, 2, figsize=(11, 6.5), layout="constrained")
    panel_of = dict(zip(CLASSES, panels.flat, strict=True))
    colours = dict(zip(SUBJECTS, plt.colormaps["Pastel1"].colors, strict=False))
    for lesson in chosen:
        group, subject, day, hour = lesson
        panel, column, row = panel_of[group], DAYS.index(day), HOURS.index(hour)
        edge = "firebrick" if is_unwanted(lesson) else "none"
        panel.bar(column, 0.92, 0.95, row - 0.46, color=colours[subject], edgecolor=edge)
        panel.text(column, row, subject, ha="center", va="bottom", weight="bold")
        panel.text(column, row + 0.08, teacher(group, subject), ha="center", va="top", size=9)
    for group, panel in panel_of.items():
        panel.set(title=f"Class {group}", xlim=(-0.5, len(DAYS) - 0.5))
        panel.set_ylim(len(HOURS) - 0.5, -0.5)
        panel.set_xticks(range(len(DAYS)), DAYS)
        panel.set_yticks(range(len(HOURS)), [f"{hour}:00" for hour in HOURS])
        panel.tick_params(length=0, labeltop=True, labelbottom=False)
        panel.spines[:].set_visible(False)
    figure.suptitle(title)
    figure.savefig("hopfield_timetable.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a short search, in place of 3 s")
    max_time = None if parser.parse_args().quick else 3
    result = minimize_qubo(write_qubo(), max_time=max_time, random_state=0)

    # The search cannot tell a rule from a wish, so check its answer.
    chosen = [lesson for lesson in LESSONS if result.x[lesson]]
    broken = sum(
        not fewest <= sum(result.x[lesson] for lesson in lessons) <= most
        for lessons, fewest, most in rules()
    )
    summary = (
        f"{len(chosen)} lessons from {len(LESSONS)} variables. Rules broken: {broken}. "
        f"Lessons at an unwanted hour: {sum(map(is_unwanted, chosen))}."
    )
    print(summary)
    draw(chosen, summary)


if __name__ == "__main__":
    main()
