"""Each host has its own shared-memory names and local sockets."""

from pathlib import Path

from support import BUILD
from support.runs import TestInFolder, emurun, mpiexec

HOSTS = BUILD / "tests/hosts"
THINGS = ("segment", "file", "semaphore", "system-v", "socket", "abstract-socket", "port")


def system_v_ids(kind):
    return [line.split()[1] for line in Path("/proc/sysvipc", kind).read_text().splitlines()[1:]]


class Hosts(TestInFolder):
    def assert_nothing_is_left(self, run):
        made = {tuple(line.split()) for line in run.stdout.splitlines()}
        self.assertTrue(made)
        for kind, name in made:
            if kind == "name":
                self.assertEqual([*Path("/dev/shm").glob(f"*{name}*"), *self.folder.glob(f"{name}*")], [])
            else:
                self.assertNotIn(name, system_v_ids(kind))

    def test_one_real_host(self):
        self.assert_nothing_is_left(mpiexec(2, HOSTS, "real", *THINGS, folder=self.folder, timeout=60))

    def test_three_hosts_use_one_name(self):
        for thing in THINGS:
            with self.subTest(thing):
                self.assert_nothing_is_left(
                    emurun(6, "--ppn", 2, HOSTS, "compute", thing, folder=self.folder, timeout=30)
                )
