"""Measurements and candidates in CSV, and HPL.dat."""

from types import SimpleNamespace

import atheris
import numpy as np
from harness import as_windows_saves, fuzz, outcome

with atheris.instrument_imports(include=["emutools"]):
    from emutools.fit.measurements import read_measurements
    from emutools.tune import hpl_input
    from emutools.tune.search import read_candidates

# Listing as many as the product allows takes a second each time.
hpl_input.MOST_CANDIDATES = 200
MACHINE = SimpleNamespace(ranks=64, holds=lambda candidate: candidate.ranks <= 64, fill=lambda _: 0.5)


def however_saved(read, contents, name):
    result = outcome(read, contents, name)
    if result is not None and (other := as_windows_saves(contents)):
        assert outcome(read, other, name) == result
    return result


def measured_numbers(path):
    read = read_measurements([path])
    groups = [*read.kernels.values(), *(timings for link in read.messages.values() for timings in link.values())]
    arrays = [array for group in groups for array in vars(group).values()]
    assert all(np.all(np.isfinite(array) & (array >= 0)) for array in arrays)
    assert all(np.all(group.durations > 0) for group in groups)
    return [array.tolist() for array in arrays]


def check_candidate(candidate):
    assert all(least <= getattr(candidate, key) <= most for key, (least, most) in hpl_input.RANGES.items())
    assert outcome(hpl_input.read_tests, candidate.text().encode(), "again.dat") == [candidate]


def measurements(data):
    however_saved(measured_numbers, data, "messages.csv" if len(data) % 2 else "dgemm_raw_local.csv")


def candidates(data):
    if listed := however_saved(lambda path: read_candidates(path, hpl_input.Candidate(), MACHINE), data, "list.csv"):
        check_candidate(listed[-1])


def hpl_dat(data):
    if tests := however_saved(hpl_input.read_tests, data, "HPL.dat"):
        check_candidate(tests[-1])


fuzz({b"m": measurements, b"c": candidates, b"h": hpl_dat})
