"""Traces whose every figure is known, laid out as emurun lays them out."""

import json

from support import ROOT

EMUREPORT = ROOT / "scripts/emureport"


def state(rank, category, name, start, duration):
    return {"ph": "X", "cat": category, "name": name, "pid": rank // 2, "tid": rank, "ts": start, "dur": duration}


def message(number, sender, receiver, sent, arrived, size):
    common = {"cat": "message", "name": "message", "id": number}
    return [
        common | {"ph": "s", "pid": sender // 2, "tid": sender, "ts": sent, "args": {"bytes": size}},
        common | {"ph": "f", "pid": receiver // 2, "tid": receiver, "ts": arrived},
    ]


def totals(ranks=4):
    site = {"object": "solver", "offset": 0x1234, "file": None, "line": None}
    return {
        "format": 1,
        "command": ["./solver", "two words"],
        "platform": "bench",
        "outcome": "finished",
        "simulated_seconds": 1.0,
        "ranks": ranks,
        "window": [0, None],
        "hosts": {str(host): f"node-{host}" for host in range((ranks + 1) // 2)},
        "host_of_rank": [rank // 2 for rank in range(ranks)],
        "time": {
            "compute": [0.2] * ranks,
            "kernel": [0.1 * (rank % 4 + 1) for rank in range(ranks)],
            "transfer": [0.1] * ranks,
            "waiting": [0.6 - 0.1 * (rank % 4) for rank in range(ranks)],
        },
        "matrix": {"ranks_per_cell": 1, "cells": [[0, 3, 1, 5000], [2, 1, 7, 70]]},
        "links": [{"name": "node-0 up", "bytes": 5000, "utilisation": 0.25, "delay_seconds": 0.05}],
        "contention": {"messages": 8, "delayed_messages": 2, "delay_seconds": 0.05, "transfer_seconds": 0.2},
        "call_sites": [
            site | {"call": "MPI_Send", "function": "push", "calls": 8, "seconds": 0.2},
            site | {"call": "MPI_Recv", "function": "pull", "file": "halo.c", "line": 12, "calls": 4, "seconds": 2},
        ],
    }


def staircase(name="dgemm"):
    """Rank r computes for 0.2 s, runs a kernel for 0.1 (r + 1) s, and is in MPI until 1 s. One message goes 0 to 3."""
    events = [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "node-0"}}]
    for rank in range(4):
        turn = 300_000 + 100_000 * rank
        events.append(state(rank, "compute", "compute", 0, 200_000))
        events.append(state(rank, "kernel", name, 200_000, turn - 200_000))
        events.append(state(rank, "mpi", "MPI_Recv", turn, 1_000_000 - turn))
    return events + message(1, 0, 3, 700_000, 900_000, 5000)


def flicker(ranks, rounds):
    """For 0.5 s each rank spends a quarter of each round in MPI, and sends a message. Then comes one long kernel."""
    period, events = 500_000 / rounds, []
    for step in range(rounds):
        for rank in range(ranks):
            start = step * period
            events.append(state(rank, "compute", "compute", start, 0.75 * period))
            events.append(state(rank, "mpi", "MPI_Send", start + 0.75 * period, 0.25 * period))
            events += message(step * ranks + rank, rank, (rank + 1) % ranks, start, start + period, rank)
    return events + [state(rank, "kernel", "dgemm", 500_000, 500_000) for rank in range(ranks)]


def text_of(events, whole):
    lines = ",\n".join(json.dumps(event, separators=(",", ":")) for event in events)
    return f'{{"traceEvents":[\n{lines}\n],\n"emurun":{json.dumps(whole)}}}\n'
