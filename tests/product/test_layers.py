"""The lint step refuses an include that goes against the layers."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from support import ROOT


class Layers(unittest.TestCase):
    def check(self, files):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        return subprocess.run([ROOT / "scripts/check-layers", root], capture_output=True, text=True)

    def assert_refused(self, files, complaint):
        result = self.check(files)
        self.assertEqual(result.returncode, 1)
        self.assertIn(complaint, result.stdout)

    def test_a_folder_may_include_those_below_it(self):
        result = self.check(
            {"preload/core/a.h": "#include <sys/types.h>", "preload/driver/b.cpp": '#include "preload/core/a.h"'}
        )
        self.assertEqual((result.returncode, result.stdout), (0, ""))

    def test_an_upward_include_is_refused_however_it_is_spelt(self):
        for line in ['#include "preload/driver/b.h"', "# include <preload/driver/b.h>", '#include "../driver/b.h"']:
            with self.subTest(line):
                files = {"preload/core/a.h": "\n" + line, "preload/driver/b.h": ""}
                self.assert_refused(files, "preload/core/a.h:2: preload/core may not include preload/driver")

    def test_folders_within_one_layer_cannot_include_each_other(self):
        files = {"libemu/mpi/a.h": '#include "libemu/mpi/coll/b.h"', "libemu/mpi/coll/b.h": '#include "libemu/mpi/a.h"'}
        self.assert_refused(files, "libemu/mpi may not include libemu/mpi/coll")

    def test_a_new_folder_needs_a_place(self):
        self.assert_refused({"preload/new/a.cpp": ""}, "preload/new/a.cpp: its folder is in no layer")

    def test_the_simulator_knows_no_abi_and_no_elf(self):
        for header in ["mpi.h", "elf.h"]:
            with self.subTest(header):
                self.assert_refused({"libemu/mpi/a.cpp": f"#include <{header}>"}, f"<{header}> belongs in")
