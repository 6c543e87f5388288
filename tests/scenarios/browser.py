"""Opens an HTML report in headless Chromium, and reads it as a user would."""

import json
import os
import shutil

import pytest

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


def start_chromium():
    webdriver = pytest.importorskip("selenium.webdriver", reason="needs python3-selenium")
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options)


class Page:
    def __init__(self, driver, path, width=1400, height=900, scheme="light", locale="de-DE"):
        self.driver = driver
        self.address = path.as_uri()
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        preference = {"name": "prefers-color-scheme", "value": scheme}
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [preference]})
        driver.execute_cdp_cmd("Emulation.setLocaleOverride", {"locale": locale})
        for log in ("browser", "performance"):
            driver.get_log(log)
        driver.get(self.address)

    def assert_quiet(self):
        """Nothing on the console, and no request but for the file."""
        assert self.driver.get_log("browser") == []
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        asked = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
        assert {url for url in asked if not url.startswith(("data:", "chrome:"))} == {self.address}

    def evaluate(self, expression, *arguments):
        return self.driver.execute_script(f"return {expression}", *arguments)

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll(arguments[0])].map(e => {expression})", selector)

    def text(self, selector):
        return " ".join(self.each(selector))

    def find(self, selector, text=None):
        found = self.driver.find_elements("css selector", selector)
        return found[0 if text is None else self.each(selector).index(text)]

    def click(self, selector, text=None):
        element = self.find(selector, text)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def press(self, *keys):
        """Each is a character, or the name of a key in capitals."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()

    def focus(self, selector):
        self.evaluate("document.querySelector(arguments[0]).focus()", selector)

    def choose(self, menu, option):
        self.find(f"{menu} option", option).click()

    def table(self, selector="#unit-table", field="dataset.value"):
        """Each row's cells by column, under the row's name."""
        cells = f"Object.fromEntries([...e.cells].map(c => [c.dataset.column, c.{field} ?? null]))"
        return {row["name"]: row for row in self.each(f"{selector} tr:has(td)", cells)}

    def frames(self):
        """The name, value and width in pixels of each frame."""
        return self.each(
            "#frames button", "[e.textContent, Number(e.dataset.value), e.getBoundingClientRect().width]"
        )
