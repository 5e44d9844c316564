"""The manual stays true: its links lead somewhere, it names every option, and its tutorial runs as shown."""

import re
import shutil
import unittest

from support import BUILD, ROOT
from support.hpl import xhpl
from support.runs import EMURUN, TestInFolder, run

PAGES = [ROOT / "README.md", *ROOT.glob("[ce]*/README.md"), *(ROOT / "docs").rglob("*.md")]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each local link, as the file and the anchor that it names."""
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


class Links(unittest.TestCase):
    def test_every_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for file, anchor in links(page):
                with self.subTest(page=page.name, link=f"{file.name}#{anchor}"):
                    self.assertTrue(file.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(file))

    def test_the_readme_leads_to_every_page(self):
        listed = {file for file, _ in links(ROOT / "README.md")}
        self.assertEqual(set((ROOT / "docs").rglob("*.md")) - listed, set())


class Reference(TestInFolder):
    def test_every_option_of_every_command_is_on_its_page(self):
        pages = {
            EMURUN: "options",
            BUILD / "calib/emucalib": "calibration",
            ROOT / "scripts/emufit": "calibration",
            ROOT / "scripts/emureport": "report",
            ROOT / "scripts/emusweep": "sweeps",
            ROOT / "scripts/emutune": "tuning",
        }
        for command, page in pages.items():
            text = (ROOT / f"docs/{page}.md").read_text()
            lines = re.findall(r"^ {1,4}(-\S.*?)(?:  |$)", run([command, "--help"], self.folder).stdout, re.M)
            self.assertGreater(len(lines), 2, command)
            for line in lines:
                names = re.findall(r"(?<![\w-])--?([a-z][\w-]*)", line)
                if "help" not in names:
                    with self.subTest(command=command.name, option=line):
                        self.assertTrue(any(re.search(rf"-{name}(?![\w-])", text) for name in names))

    def test_the_examples_of_platforms_load(self):
        for page in ("platforms", "topologies", "simgrid"):
            blocks = FENCED.findall((ROOT / f"docs/{page}.md").read_text())
            examples = [text for language, text in blocks if language == "toml"]
            self.assertTrue(examples, page)
            for text in examples:
                (self.folder / "example.toml").write_text(text)
                program = BUILD / "examples/allreduce"
                run([EMURUN, "-np", 2, "--platform", "example.toml", program, "--single"], self.folder)


class Tutorial(TestInFolder):
    def make_checkout(self):
        """As scripts/quickstart leaves one."""
        quickstart = self.folder / "build/quickstart"
        quickstart.mkdir(parents=True)
        for name in ("examples", "scripts"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build/emurun").symlink_to(EMURUN)
        shutil.copy(xhpl(), quickstart)
        shutil.copy(ROOT / "scripts/hpl/HPL.dat", quickstart)
        return quickstart

    def test_its_commands_succeed_and_print_the_lines_shown_in_their_order(self):
        quickstart = self.make_checkout()
        script, shown = "exec 2>&1\n", []
        for language, text in FENCED.findall((ROOT / "docs/tutorial.md").read_text()):
            if language == "toml":
                (quickstart / "cluster.toml").write_text(text)
                continue
            for line in text.replace("\\\n", "").splitlines():
                if line.startswith("$ "):
                    script += line[2:] + "\n"
                else:
                    shown.append(".*".join(map(re.escape, line.split("..."))))

        printed = iter(run(["bash", "-ec", script], self.folder).stdout.splitlines())
        self.assertGreater(len(shown), 5)
        for pattern in shown:
            self.assertTrue(any(re.fullmatch(pattern, line) for line in printed), pattern)
        for made in ("run.json", "report.html", "networks/results.csv"):
            self.assertTrue((quickstart / made).exists(), made)
