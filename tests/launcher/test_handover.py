"""What the launcher has resolved reaches the shim, whatever its size and whatever stands between the two."""

import shutil
import sys

from inputs import PLATFORM, SENDS, InputTest

from support.runs import EMURUN, run

CLOSING = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], close_fds=True))"


class SmallSpec(InputTest):
    names = ("first", "second")

    def setUp(self):
        super().setUp()
        self.save("base.toml", f"{PLATFORM}[hosts]\nnames = {list(self.names)}\n")
        self.save("p.toml", 'format = 1\nbase = "base.toml"')
        self.save("hosts", "second\nfirst")
        self.save("rules.toml", "format = 1")
        self.save("profile.toml", "format = 1")

    def launch(self, *words):
        options = ["--platform=p.toml", "-f", "hosts", "--coll=rules=rules.toml", "--profile=profile.toml"]
        return run([EMURUN, "-np", 2, "--compute=ignore", *options, *words], self.folder).stdout

    def through(self, *wrapper):
        return self.launch(*wrapper, SENDS, 1, 1000)

    def test_wrappers_change_nothing(self):
        direct = self.through()
        self.assertEqual(direct.split()[1:], ["second", "first"])
        self.assertEqual(self.through("env"), direct)
        self.assertEqual(self.through(sys.executable, "-c", CLOSING), direct)
        self.assertEqual(self.through("sh", "-c", '"$@"; "$@"', "-"), direct * 2)

    def test_a_debugger_changes_nothing(self):
        if not shutil.which("gdb"):
            self.skipTest("gdb is not installed")
        self.assertIn(self.through(), self.through("gdb", "-batch", "-nx", "-ex", "run", "--args"))

    def test_the_files_are_not_read_again(self):
        self.assertEqual(self.through(), self.through("sh", "-c", 'rm hosts *.toml; cd /; exec "$@"', "-"))

    def test_no_low_descriptor_is_taken(self):
        script = f"ls /proc/self/fd; {SENDS} 1 8 >/dev/null"
        self.assertEqual(
            [fd for fd in map(int, self.launch("--wrapper", "once", "sh", "-c", script).split()) if fd < 100],
            [0, 1, 2, 3],
        )


class LargeSpec(SmallSpec):
    names = (*(f"some-other-host-{number}" for number in range(30_000)), "first", "second")
