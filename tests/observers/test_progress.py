"""The progress line on a terminal, at a moment when the engine's own clock has not moved."""

import os
import pty
import subprocess

from support import BUILD
from support.runs import EMURUN, TestInFolder


class Progress(TestInFolder):
    def test_it_shows_how_far_the_ranks_have_got(self):
        for seconds, expected in (("5", "5 s simulated in"), ("2e-4", "200 us simulated in"), ("0", "ns simulated in")):
            with self.subTest(seconds):
                screen, terminal = pty.openpty()
                self.addCleanup(os.close, screen)
                self.addCleanup(os.close, terminal)
                # More ranks than there are turns between two looks at the progress.
                command = [EMURUN, "-np", "5000", "--compute", "ignore", BUILD / "tests/slow_start", seconds]
                subprocess.run(command, cwd=self.folder, stdin=subprocess.DEVNULL, stderr=terminal, check=True)
                self.assertIn(f" {expected}", os.read(screen, 4096).decode())
