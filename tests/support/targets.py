"""How a benchmark reports a figure against its target."""


def meets(what: str, value: float, limit: float, unit: str, digits: str = ".3f") -> bool:
    print(f"{what}: {value:{digits}} {unit} (at most {limit:g}){'' if value <= limit else ' FAILED'}", flush=True)
    return value <= limit
