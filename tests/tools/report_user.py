"""Works emureport's page with the mouse and the keys, and reads its text and its pixels."""

import contextlib
import io
import sys

import numpy as np
from browser import open_page, start_browser
from made_up import EMUREPORT, text_of
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from support.runs import TestInFolder

sys.path.insert(0, str(EMUREPORT.parent))
from emutools.report.command import main as emureport  # noqa: E402

COMPUTE, KERNEL, MPI = np.array([(150, 218, 226), (62, 164, 201), (232, 110, 90)])
TRANSFER, WAITING, NOTHING, HEAVIEST = np.array([(243, 182, 76), (205, 78, 72), (243, 245, 247), (18, 38, 92)])
MARK, PATH = np.array([(0, 82, 204), (112, 20, 170)])
MARGINS = {"gantt": (64, 6, 12, 22), "by-rank": (64, 8, 12, 22), "matrix": (64, 6, 12, 40)}


class PageTest(TestInFolder):
    start = staticmethod(start_browser)

    @classmethod
    def setUpClass(cls):
        cls.browser = cls.start()
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.execute_script("return window.errors"), [])
        if self.browser.name != "firefox":  # which has no such log
            self.assertEqual([entry for entry in self.browser.get_log("browser") if entry["level"] == "SEVERE"], [])

    def open(self, *options):
        with contextlib.redirect_stdout(io.StringIO()):  # in this process, which saves loading numpy each time
            self.assertEqual(emureport([str(self.folder / "trace.json"), *options]), 0)
        open_page(self.browser, self.folder / "trace.html")
        self.browser.execute_script(
            "window.errors = []; addEventListener('error', (e) => window.errors.push(e.message))"
        )

    def show(self, events, whole, *options):
        (self.folder / "trace.json").write_text(text_of(events, whole))
        self.open(*options)

    def find(self, name):
        self.browser.execute_script("return new Promise(requestAnimationFrame)")
        return self.browser.find_element(By.ID, name)

    def text(self, name):
        return self.find(name).text

    def place(self, name, x, y):
        """The canvas, and the pixel at those fractions of its plot."""
        canvas = self.find(name)
        size, (left, top, right, bottom) = canvas.size, MARGINS[name]
        return canvas, left + x * (size["width"] - left - right), top + y * (size["height"] - top - bottom)

    def on_screen(self, name, x, y):
        canvas, x, y = self.place(name, x, y)
        # Firefox aims the pointer by what it last composed, which lags some frames behind a scroll.
        script = """const [canvas] = arguments, before = scrollY;
          canvas.scrollIntoView({block: 'nearest'});
          let frames = scrollY === before ? 0 : 8;
          return new Promise(function wait(done) {
            frames-- > 0 ? requestAnimationFrame(() => wait(done)) : done(canvas.getBoundingClientRect().toJSON());
          })"""
        box = self.browser.execute_script(script, canvas)
        return int(box["x"] + 0.5) + int(x), int(box["y"] + 0.5) + int(y)

    def point(self, name, x, y):
        self.point_at(*self.on_screen(name, x, y))

    def point_at(self, x, y):
        actions = ActionChains(self.browser, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y)
        actions.perform()

    def tooltip(self, name, x, y):
        self.point(name, x, y)
        return self.text("tooltip").splitlines()

    def pixel(self, name, x, y):
        script = "const [canvas, x, y] = arguments; return [...canvas.getContext('2d').getImageData(x, y, 1, 1).data]"
        return self.browser.execute_script(script, *self.place(name, x, y))[:3]

    def assert_colour(self, x, y, expected, name="gantt", within=1):
        np.testing.assert_allclose(self.pixel(name, x, y), expected, atol=within)

    def drag(self, start, end, name="gantt"):
        self.point(name, *start)
        ActionChains(self.browser).click_and_hold().perform()
        self.point(name, *end)
        ActionChains(self.browser).release().perform()

    def press(self, *keys):
        """Sends the keys to whatever has the focus, and returns the tooltip."""
        ActionChains(self.browser).send_keys(*keys).perform()
        return self.text("tooltip").splitlines()

    def press_shifted(self, key):
        ActionChains(self.browser).key_down(Keys.SHIFT).send_keys(key).key_up(Keys.SHIFT).perform()
        return self.text("tooltip").splitlines()

    def tab_to(self, name):
        for _ in range(40):
            ActionChains(self.browser).send_keys(Keys.TAB).perform()
            if self.browser.execute_script("return document.activeElement.id") == name:
                return
        self.fail(f"Tab never reaches {name}")

    def rows(self, name):
        script = "return [...arguments[0].tBodies[0].rows].map((row) => [...row.cells].map((cell) => cell.textContent))"
        return self.browser.execute_script(script, self.find(name))

    def view(self):
        script = "return [gantt.time.at(0) / 1e9, gantt.time.at(1) / 1e9, gantt.rows.at(0), gantt.rows.at(1)]"
        return self.browser.execute_script(script)
