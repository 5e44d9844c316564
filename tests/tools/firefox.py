"""Lets Selenium drive a headless Firefox through its own protocol, Marionette, since Debian has no geckodriver."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.remote.command import Command

PREFERENCES = {
    "marionette.port": 0,  # any that is free
    "widget.gtk.overlay-scrollbars.enabled": False,
    "general.smoothScroll": False,
    # These keep it off the network.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # These save starting processes that no test uses.
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtabpage.enabled": False,
    "fission.autostart": False,
}
COMMANDS = {
    Command.NEW_SESSION: "NewSession",
    Command.GET: "Navigate",
    Command.GET_TITLE: "GetTitle",
    Command.FIND_ELEMENT: "FindElement",
    Command.FIND_ELEMENTS: "FindElements",
    Command.FIND_CHILD_ELEMENT: "FindElement",
    Command.FIND_CHILD_ELEMENTS: "FindElements",
    Command.CLICK_ELEMENT: "ElementClick",
    Command.SEND_KEYS_TO_ELEMENT: "ElementSendKeys",
    Command.GET_ELEMENT_TEXT: "GetElementText",
    Command.GET_ELEMENT_RECT: "GetElementRect",
    Command.W3C_GET_ACTIVE_ELEMENT: "GetActiveElement",
    Command.W3C_EXECUTE_SCRIPT: "ExecuteScript",
    Command.W3C_ACTIONS: "PerformActions",
    Command.SET_WINDOW_RECT: "SetWindowRect",
    Command.SCREENSHOT: "TakeScreenshot",
}
PATIENCE = 120  # seconds


class Marionette:
    """Stands in for Selenium's connection to a driver."""

    def __init__(self, program: str) -> None:
        self.profile = tempfile.TemporaryDirectory()
        folder = Path(self.profile.name)
        lines = [f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()]
        (folder / "user.js").write_text("".join(lines))
        # System access is what lets a test switch the colour scheme while a page is open.
        flags = ["--headless", "--marionette", "--remote-allow-system-access", "--no-remote", "--profile", str(folder)]
        with (folder / "log").open("w") as log:
            environment = os.environ | {"HOME": str(folder)}
            self.process = subprocess.Popen([program, *flags], stdout=log, stderr=log, env=environment)
        port, deadline = folder / "MarionetteActivePort", time.monotonic() + PATIENCE
        while not (port.exists() and port.read_text()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise AssertionError(f"Firefox did not start:\n{(folder / 'log').read_text()}")
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()  # its greeting

    def receive(self) -> Any:
        length = b""
        while (byte := self.stream.read(1)) != b":":
            if not byte:
                raise WebDriverException("Firefox closed the connection")
            length += byte
        return json.loads(self.stream.read(int(length)))

    def send(self, name: str, parameters: dict[str, Any]) -> Any:
        packet = json.dumps([0, 1, name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(packet), packet))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise WebDriverException(f"{name}: {error['error']}: {error['message']}")
        return result

    def execute(self, command: str, parameters: dict[str, Any]) -> dict[str, Any]:
        if command == Command.QUIT:
            self.send("Marionette:Quit", {"flags": ["eForceQuit"]})
            return {"value": None}
        if command == Command.NEW_SESSION:
            parameters = {}
        elif command in (Command.FIND_CHILD_ELEMENT, Command.FIND_CHILD_ELEMENTS):
            parameters = parameters | {"element": parameters["id"]}
        result = self.send(f"WebDriver:{COMMANDS[command]}", parameters)
        return result if isinstance(result, dict) and "value" in result else {"value": result}

    def set_preference(self, name: str, value: int) -> None:
        self.send("Marionette:SetContext", {"value": "chrome"})
        self.send(
            "WebDriver:ExecuteScript", {"script": "Services.prefs.setIntPref(...arguments)", "args": [name, value]}
        )
        self.send("Marionette:SetContext", {"value": "content"})

    def close(self) -> None:
        self.stream.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.profile.cleanup()


def start_firefox() -> webdriver.Remote:
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        raise AssertionError("firefox-esr is not on PATH; run scripts/install-packages --tests")
    browser = webdriver.Remote(Marionette(program), options=webdriver.FirefoxOptions())
    browser._is_remote = False  # or Selenium uploads any typed text that happens to name a file
    browser.set_window_rect(width=1300, height=1400)
    return browser
