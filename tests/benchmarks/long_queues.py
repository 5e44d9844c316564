"""The cases of queues.c."""

# Each opens with what tells its messages apart. The rest are the program's words.
CASES = [
    "tags",
    "tags any-source",
    "tags probe",
    "tags any-source probe",
    "tags mprobe",
    "tags burst",
    "sources",
    "sources any-tag",
    "sources any-tag probe",
    "sources any-source",
    "sources any-source any-tag probe",
    "sources burst",
    "tags posted",
    "tags posted any-source",
    "tags posted burst",
    "sources posted",
    "sources posted any-tag",
    "sources posted any-source any-tag",
    "sources posted burst",
    "tags posted in-order",
    "tags posted in-order testall",
    "tags posted in-order waitsome",
    "tags posted in-order wait",
    "tags posted testall",
    "tags posted wait",
]


def ranks_and_arguments(case, count):
    difference, *words = case.split()
    return {"tags": 2, "sources": count + 1}[difference], [count, *words]
