"""Find a move that shortens a tour. No network is involved.

Read from a city a, a tour is ``a [a1 .. b] [x .. z] y ..``. The moves make it

    2-opt              a [x b .. a1] ..
    Or-opt             a [x .. z] [a1 .. b] y
    Or-opt, reversed   a [x .. y] [b .. a1] ..

with segments of any length; or they follow a 2-opt move with a second one. A move is built an edge
at a time, from each city's candidates, and dropped as soon as the new edges cost more than the old
(Lin and Kernighan's gain criterion). Costs may be asymmetric, so a segment that is reversed is
charged for being travelled backwards.
"""

from skrnn.hopfield._tsp.candidates import Candidates
from skrnn.hopfield._tsp.editable import EditableTour, Reversal


def find_move(
    tour: EditableTour, candidates: Candidates, a: int, step: int, least: float
) -> list[Reversal] | None:
    """The first move from a that gains more than `least`. `step` is 1, or -1 to read backwards."""
    city, place, n, directed = tour.city, tour.place, len(tour.order), tour.directed
    leg, second_legs, here = candidates.leg, candidates.second_legs, place[a]
    a1 = city[(here + step) % n]
    old = leg(a, a1)
    for new, x in candidates.first_legs(a):
        gain = old - new
        if gain <= 0:
            return None
        to_x = (place[x] - here) * step % n

        x1 = city[(place[x] + step) % n]
        opened = gain + leg(x, x1)
        if opened - leg(a1, x1) - (directed and tour.turning(a1, x, step)) > least:
            return [(a, a1, x, x1)]
        if not directed and x1 != a:
            for cost, y in second_legs(x1):  # a second 2-opt, which takes out the edge a1 - x1
                if cost >= opened:
                    break
                to_y = (place[y] - here) * step % n or n
                if 1 < to_y < to_x or to_y > to_x + 2:
                    z = city[(place[y] + (step if to_y < to_x else -step)) % n]
                    if opened - cost + leg(y, z) - leg(z, a1) > least:
                        return [(a, a1, x, x1), (a1, x1, z, y)]

        b = city[(place[x] - step) % n]
        opened = gain + leg(b, x)
        for cost, y in second_legs(b):
            if cost >= opened:
                break
            to_y = (place[y] - here) * step % n or n
            if to_y > to_x:
                z = city[(place[y] - step) % n]
                if opened - cost + leg(z, y) - leg(z, a1) > least:
                    return [(a, a1, z, y), (a, z, x, b), (z, b, a1, y)]
            if to_x <= to_y < n:
                y1 = city[(place[y] + step) % n]
                turning = directed and tour.turning(a1, b, step) + leg(y, b) - cost
                if opened - cost + leg(y, y1) - leg(a1, y1) - turning > least:
                    return [(a, a1, y, y1), (a, y, x, b)]
    return None
