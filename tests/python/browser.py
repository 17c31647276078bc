"""Headless Chromium, in which a test fails on any console message and on any request that is not for a file."""

import json
import shutil
from pathlib import Path

from scratch import InScratch
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait


def start_chromium(downloads: Path) -> webdriver.Chrome:
    driver = shutil.which("chromedriver")
    if not driver:
        raise RuntimeError("this needs Chromium and its chromedriver; in Debian, chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1300,1000"):
        options.add_argument("--" + flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def requests_of(browser: webdriver.Chrome) -> list[str]:
    """Since the last call."""
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]


class BrowserTest(InScratch):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = cls.enterClassContext(start_chromium(Path("downloads").resolve()))

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(
            [url for url in requests_of(self.browser) if not url.startswith(("file:", "data:", "blob:"))], []
        )

    def until(self, condition):
        return WebDriverWait(self.browser, 30, 0.02).until(lambda _: condition())

    def settle(self):
        address = "document.querySelector('main')?.dataset.address"
        shown = f"return {address}?.split(/.at=/)[0] === location.hash.split(/.at=/)[0]"
        self.until(lambda: self.browser.execute_script(shown))

    def open(self, folder, route=""):
        self.browser.get("data:,")
        self.browser.get(Path(folder, "index.html").resolve().as_uri() + "#/" + route)
        self.settle()

    def find(self, selector):
        return self.until(lambda: self.find_all(selector))[0]

    def find_all(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return self.browser.execute_script(script, selector)

    def click(self, selector):
        self.find(selector).click()
        self.settle()

    def press(self, *keys):
        webdriver.ActionChains(self.browser).send_keys(*keys).perform()
        self.settle()

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})

    def overlaps(self, selector):
        """The pairs of these elements that cover each other by more than the room around a line of text."""
        script = """const all = [...document.querySelectorAll(arguments[0])].map((e) => [e, e.getBoundingClientRect()]);
            const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]) > 3;
            return all.flatMap(([e, a], i) => all.slice(0, i)
                .filter(([, b]) => shared(a, b, "left", "right") && shared(a, b, "top", "bottom"))
                .map(([other]) => [e.outerHTML, other.outerHTML]))"""
        return self.browser.execute_script(script, selector)

    def saved(self, button, name):
        self.browser.find_element(By.XPATH, f"//button[text()='{button}']").click()
        file = Path("downloads", name)
        self.until(lambda: file.exists() and file.stat().st_size > 0 and not list(file.parent.glob("*.crdownload")))
        return file

    def assert_pictures_show(self, least):
        widths = "return [...document.images].map((image) => image.complete ? image.naturalWidth : null)"
        self.until(lambda: None not in self.browser.execute_script(widths))
        self.assertNotIn(0, self.browser.execute_script(widths))
        self.assertGreaterEqual(len(self.find_all("img")), least)
