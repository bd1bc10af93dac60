"""How the benchmarks time things."""

import statistics
import time


def calls_per_second(call, seconds, warm_up=50):
    """The median of five stretches. `call` gets the number of the call."""
    number = 0
    deadline = time.perf_counter() + 4 * seconds
    while number < 3 or (number < warm_up and time.perf_counter() < deadline):
        call(number)
        number += 1
    rates = []
    for _ in range(5):
        first, started, burst = number, time.perf_counter(), 1
        while (elapsed := time.perf_counter() - started) < seconds / 5:
            for index in range(number, number + burst):
                call(index)
            number += burst
            burst += burst < 64 and elapsed < seconds / 100
        rates.append((number - first) / elapsed)
    return statistics.median(rates)
