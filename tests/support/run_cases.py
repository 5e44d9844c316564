"""Runs unittest cases as one of Meson's tests.

`python -m unittest` succeeds when a case skips, and when it finds none. Here the first is a skip of the whole test,
and the second a failure.
"""

import argparse
import sys
import unittest

SKIPPED = 77  # the status by which Meson knows a skip


def cases_in(suite):
    for member in suite:
        yield from cases_in(member) if isinstance(member, unittest.TestSuite) else [member]


def selected(name, exceptions):
    def is_left_out(case):
        return any(f"{case.id()}.".startswith(f"{name}.{part}.") for part in exceptions)

    return [case for case in cases_in(unittest.defaultTestLoader.loadTestsFromName(name)) if not is_left_out(case)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a module, MODULE.CLASS or MODULE.CLASS.CASE")
    parser.add_argument("--except", dest="exceptions", nargs="*", default=[], metavar="CLASS[.CASE]")
    options = parser.parse_args()
    cases = selected(options.name, options.exceptions)
    if not cases:
        sys.exit(f"{options.name} has no case left to run")
    result = unittest.TextTestRunner().run(unittest.TestSuite(cases))
    for case, reason in result.skipped:
        print(f"skipped {case.id()}: {reason}")
    if not result.wasSuccessful():
        return 1
    return SKIPPED if result.skipped else 0


if __name__ == "__main__":
    sys.exit(main())
