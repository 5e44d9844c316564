"""Evaluates a platform's TOML as docs/reference/platforms.md describes it, without the help of emufit's own code."""

import math

from support import ROOT

SCRIPTS = ROOT / "scripts"
UNITS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "MB/s": 1e6, "GB/s": 1e9}


def quantity(text):
    number, unit = text.removesuffix("/B").split()
    return float(number) * UNITS[unit]


def polynomial(table, shape):
    dimensions = dict(zip("mnk", shape, strict=True))
    terms = {key.removeprefix("per_"): value for key, value in table.items() if key.startswith("per_")}
    constant = quantity(table.get("constant", "0 ns"))
    return constant + sum(quantity(value) * math.prod(map(dimensions.get, term)) for term, value in terms.items())


def kernel_rule(platform, name, shape, host=0, socket=0):
    dimensions = dict(zip("mnk", shape, strict=True))
    return next(
        rule
        for rule in platform["kernels"][name]
        if host in rule.get("hosts", [host])
        and socket == rule.get("socket", socket)
        and all(dimensions[key] > bound for key, bound in rule.get("above", {}).items())
    )


def kernel_cost(platform, name, shape, host=0, socket=0):
    return polynomial(kernel_rule(platform, name, shape, host, socket), shape)


def segment(platform, link, size):
    return [each for each in platform["messages"][link]["segments"] if each["from"] <= size][-1]


def overhead(platform, link, call, size):
    costs = segment(platform, link, size)
    return quantity(costs.get(call, "0 ns")) + size * quantity(costs.get(f"{call}_per_byte", "0 ns"))


def transfer(platform, link, size):
    costs = segment(platform, link, size)
    cable, cables = (platform["network"], 2) if link == "remote" else (platform["network"]["loopback"], 1)
    rate = quantity(cable["bandwidth"]) * costs.get("bandwidth_factor", 1)
    if "flow_bandwidth" in costs:
        rate = min(rate, quantity(costs["flow_bandwidth"]))
    return cables * quantity(cable["latency"]) * costs.get("latency_factor", 1) + size / rate
