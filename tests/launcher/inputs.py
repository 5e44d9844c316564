"""What the tests of input share."""

import sys

from support import BUILD, ROOT
from support.runs import TestInFolder, emurun

SENDS = BUILD / "tests/sends"
PLATFORM = 'format = 1\n[network]\nbandwidth = "56 Gbit/s"\nlatency = "5.2 us"\n'
XML = """<platform version="4.1">
<zone id="z" routing="Full">
<cluster id="c" prefix="node-" suffix="" radical="0-7" speed="1Gf" bw="56Gbps" lat="5.2us"/>
</zone>
</platform>
"""
# The option that names each kind of file.
OPTIONS = {"platform": "--platform=", "hostfile": "--hostfile=", "profile": "--profile=", "rules": "--coll=rules="}


def tool(name):
    return [sys.executable, ROOT / "scripts" / name]


class InputTest(TestInFolder):
    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def option(self, kind, text, name="file"):
        return f"{OPTIONS[kind]}{self.save(name, text)}"

    def send(self, ranks, *options, count=1, size=1_000_000, **expectations):
        options = ("--compute", "ignore", *options)
        return emurun(ranks, *options, SENDS, count, size, folder=self.folder, **expectations)

    def hosts(self, ranks, *options):
        return self.send(ranks, *options).stdout.split()[1:]
