"""Checks what a deadlock report says about a wait outside MPI."""

import re


def assert_names_wait(test, report, call, source, code):
    """The report must have rank 0 in `call`, at a line of `source` that holds `code`."""
    found = re.search(rf"in {re.escape(call)}: rank 0, at \w+ \({re.escape(source.name)}:(\d+)\)", report)
    test.assertTrue(found, report)
    test.assertIn(code, source.read_text().splitlines()[int(found[1]) - 1], report)
