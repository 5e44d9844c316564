"""The manual stays true: its links lead somewhere, it names every option, and its examples run as shown."""

import re
import shutil
import unittest

from support import BUILD, ROOT
from support.hpl import xhpl
from support.runs import EMURUN, TestInFolder, run

DOCS = ROOT / "docs"
MAP = DOCS / "README.md"
KINDS = ("tutorial", "how-to", "reference", "explanation")
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("[ce]*/README.md"), *DOCS.rglob("*.md")]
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
                with self.subTest(page=str(page.relative_to(ROOT)), link=f"{file.name}#{anchor}"):
                    self.assertTrue(file.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(file))

    def test_the_readme_leads_to_the_map_and_the_map_to_every_page(self):
        self.assertIn(MAP, {file for file, _ in links(ROOT / "README.md")})
        listed = {file for file, _ in links(MAP)}
        self.assertEqual(set(DOCS.rglob("*.md")) - listed, {MAP})

    def test_every_page_is_of_one_of_the_four_kinds(self):
        self.assertEqual({page.parent for page in DOCS.rglob("*.md") if page != MAP}, {DOCS / kind for kind in KINDS})


class Reference(TestInFolder):
    def test_every_option_of_every_command_is_on_its_page(self):
        pages = {
            EMURUN: "reference/options",
            BUILD / "calib/emucalib": "how-to/calibrate",
            ROOT / "scripts/emufit": "how-to/calibrate",
            ROOT / "scripts/emureport": "how-to/trace",
            ROOT / "scripts/emucheck": "how-to/shrink",
            ROOT / "scripts/emuscale": "how-to/scale",
            ROOT / "scripts/emusweep": "how-to/sweep",
            ROOT / "scripts/emutune": "how-to/tune-hpl",
        }
        for command, page in pages.items():
            text = (DOCS / f"{page}.md").read_text()
            lines = re.findall(r"^ {1,4}(-\S.*?)(?:  |$)", run([command, "--help"], self.folder).stdout, re.M)
            self.assertGreater(len(lines), 2, command)
            for line in lines:
                names = re.findall(r"(?<![\w-])--?([a-zA-Z][\w-]*)", line)
                if "help" not in names:
                    with self.subTest(command=command.name, option=line):
                        self.assertTrue(any(re.search(rf"-{name}(?![\w-])", text) for name in names))

    def test_the_examples_of_platforms_load(self):
        blocks = FENCED.findall((DOCS / "reference/platforms.md").read_text())
        examples = [text for language, text in blocks if language == "toml"]
        self.assertGreaterEqual(len(examples), 4)
        for text in examples:
            (self.folder / "example.toml").write_text(text)
            program = BUILD / "examples/allreduce"
            run([EMURUN, "-np", 2, "--platform", "example.toml", program, "--single"], self.folder)


class Transcripts(TestInFolder):
    def check(self, transcript):
        """Runs the lines that start with `$`, and finds the others in the output. `...` stands for any text."""
        script, shown = "exec 2>&1\n", []
        for line in transcript.replace("\\\n", "").splitlines():
            if line.startswith("$ "):
                script += line[2:] + "\n"
            else:
                shown.append(".*".join(map(re.escape, line.split("..."))))

        printed = iter(run(["bash", "-ec", script], self.folder).stdout.splitlines())
        for pattern in shown:
            self.assertTrue(any(re.fullmatch(pattern, line) for line in printed), pattern)
        return len(shown)

    def make_checkout(self):
        (self.folder / "build").mkdir()
        for name in ("examples", "scripts"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build/emurun").symlink_to(EMURUN)
        (self.folder / "build/examples").symlink_to(BUILD / "examples")

    def test_the_tutorials_commands_succeed_and_print_the_lines_shown_in_their_order(self):
        self.make_checkout()
        # As scripts/quickstart leaves it.
        quickstart = self.folder / "build/quickstart"
        quickstart.mkdir()
        shutil.copy(xhpl(), quickstart)
        shutil.copy(ROOT / "scripts/hpl/HPL.dat", quickstart)

        transcript = ""
        for language, text in FENCED.findall((DOCS / "tutorial/first-prediction.md").read_text()):
            if language == "toml":
                (quickstart / "cluster.toml").write_text(text)
            else:
                transcript += text
        self.assertGreater(self.check(transcript), 5)
        for made in ("run.json", "report.html", "networks/results.csv"):
            self.assertTrue((quickstart / made).exists(), made)

    def test_the_choice_of_a_network_runs_as_shown_on_a_smaller_problem(self):
        self.make_checkout()
        page = (DOCS / "tutorial/choose-a-network.md").read_text()
        transcript = "".join(text for _, text in FENCED.findall(page))
        # The page's own sizes take minutes.
        for shown, smaller in (("56,112,224,448", "2,4"), ("/0 24/", "/0 6/")):
            self.assertIn(shown, transcript)
            transcript = transcript.replace(shown, smaller)
        self.assertGreater(self.check(transcript), 5)
        for made in ("melt/comparison.html", "melt/sizes.csv", "messages/results.csv"):
            self.assertTrue((self.folder / "choice" / made).exists(), made)

    def test_runs_of_the_shipped_examples_print_the_lines_shown(self):
        self.make_checkout()
        blocks = [block for page in PAGES for block in FENCED.findall(page.read_text())]
        transcripts = [text for language, text in blocks if language == "console" and "build/examples/" in text]
        self.assertGreater(len(transcripts), 3)
        for text in transcripts:
            with self.subTest(command=text.splitlines()[0]):
                self.check("$ export PATH=$PWD/build:$PWD/scripts:$PATH\n" + text)
