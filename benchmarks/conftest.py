"""Fixtures for the benchmarks, and the table of ratios that ends a run."""

import os

for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"  # before NumPy loads

import pytest  # noqa: E402
from recordings import data_folder, describe_machine, read_part  # noqa: E402

import tchmm  # noqa: E402

TIMES = {}  # work -> side -> (seconds, goal)


@pytest.fixture(scope="session")
def data():
    return data_folder() or pytest.skip("needs the public recordings; set TCHMM_DATA to their folder")


@pytest.fixture(scope="session")
def arabic(data):
    return read_part(data / "arabic14", "train"), read_part(data / "arabic14", "test")


@pytest.fixture(scope="session")
def trained():
    """What a training benchmark made, for those that need a model."""
    return {}


@pytest.fixture(scope="session")
def recognizer(arabic, trained):
    return trained.get("tchmm") or tchmm.train(*arabic[0], 16000, n_jobs=-1)


@pytest.fixture
def timed(benchmark):
    """Time one side of a piece of work: the best of many rounds, or of `rounds`, divided by `per`."""

    def run(work, side, function, goal=None, per=1, rounds=None):
        benchmark.group = work
        result = benchmark.pedantic(function, rounds=rounds) if rounds else benchmark(function)
        TIMES.setdefault(work, {})[side] = (benchmark.stats["min"] / per, goal)
        return result

    return run


def duration(seconds):
    scale, unit = next((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= s or u == "µs")
    return f"{seconds / scale:.3g} {unit}"


def pytest_terminal_summary(terminalreporter):
    lines = [describe_machine(), "", "| work | tchmm | peer | its time | ratio | goal |", "|---|--:|---|--:|--:|--:|"]
    for work, sides in TIMES.items():
        ours = sides.get("tchmm")
        for peer, (seconds, goal) in sides.items():
            if ours and peer != "tchmm":
                ratio = seconds / ours[0]
                shown, missed = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.2f}", ", missed" * (ratio < goal)
                lines.append(
                    f"| {work} | {duration(ours[0])} | {peer} | {duration(seconds)} | {shown}× | {goal:,}×{missed} |"
                )
    terminalreporter.write_line("\n".join(["", *lines]))
