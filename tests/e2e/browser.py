"""Headless Chromium, driven over WebDriver on loopback."""
import base64
import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import time

import pytest

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
TAB, ENTER, ESCAPE = "\ue004", "\ue007", "\ue00c"
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1400,1000",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Browser:
    def __init__(self, folder):
        self.folder, self.session = folder, ""

    def __enter__(self):
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            pytest.skip("chromium and chromedriver are not installed")
        self.driver = subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                                       text=True, start_new_session=True)
        try:
            self.start(chromium)
        except BaseException:
            self.__exit__()
            raise
        return self

    def start(self, chromium):
        announcements = (re.search(r"started successfully on port (\d+)", line) for line in self.driver.stdout)
        self.port = int(next(filter(None, announcements))[1])
        flags = FLAGS + [f"--user-data-dir={self.folder}/profile"] + ["--no-sandbox"] * (os.geteuid() == 0)
        wanted = {"goog:chromeOptions": {"binary": chromium, "args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.session = "/session/" + self.call("/session", capabilities={"alwaysMatch": wanted})["sessionId"]

    def __exit__(self, *_):
        try:
            if self.session:
                self.call("", "DELETE")
        finally:
            os.killpg(self.driver.pid, signal.SIGKILL)
            self.driver.communicate()

    def call(self, path, method="POST", **body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=180)
        try:
            connection.request(method, self.session + path, json.dumps(body) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        assert response.status == 200, value
        return value

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, path, fragment="", scheme="light"):
        self.call("/url", url="about:blank")
        self.devtools("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.call("/url", url=(path if isinstance(path, str) else path.as_uri()) + fragment)

    def run(self, script, *arguments):
        return self.call("/execute/sync", script=script, args=arguments)

    def visible(self, selector):
        """The text of each visible element that matches."""
        return self.run("return [...document.querySelectorAll(arguments[0])]"
                        ".filter((e) => e.checkVisibility()).map((e) => e.textContent.trim())", selector)

    def click(self, selector, text=""):
        element = self.run("const found = [...document.querySelectorAll(arguments[0])]"
                           ".find((e) => e.checkVisibility() && e.textContent.includes(arguments[1]));"
                           "found?.scrollIntoView({block: 'center'}); return found", selector, text)
        assert element, f"no {selector} says {text!r}"
        self.call(f"/element/{element[ELEMENT]}/click")

    def type(self, keys):
        strokes = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": strokes}])

    def wait_until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "the page never got there"
            time.sleep(0.03)

    def complaints(self):
        """Script errors, blocked requests and the like since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("/screenshot", "GET")))
