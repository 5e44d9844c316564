"""Starts a headless Chromium that keeps off the network."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1300,1400",
]


def start_browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        raise AssertionError("chromium or chromedriver is not on PATH; run scripts/install-packages --tests")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    # Or Selenium would reach its own driver, on loopback, through any proxy that the environment names.
    options.ignore_local_proxy_environment_variables()
    return webdriver.Chrome(service=Service(driver), options=options)


def open_page(browser, path):
    browser.get(path.as_uri())
    browser.execute_script("return ready")


def set_dark(browser, is_dark):
    """As when the system changes its colour scheme."""
    if browser.name == "firefox":
        browser.command_executor.set_preference("layout.css.prefers-color-scheme.content-override", int(not is_dark))
    else:
        scheme = {"name": "prefers-color-scheme", "value": "dark" if is_dark else "light"}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
    browser.execute_script(
        """return new Promise(function wait(done) {
          const isThere = matchMedia("(prefers-color-scheme: dark)").matches === wanted;
          requestAnimationFrame(() => isThere ? requestAnimationFrame(done) : wait(done));
        })""".replace("wanted", str(is_dark).lower())
    )
