"""Times views of a run's report, each in a new browser, for the benchmark: first_view.py REPORT ROUNDS"""

import sys
import time
from pathlib import Path
from statistics import median
from urllib.request import url2pathname

from browser import requests_of, start_chromium

# Calls back once the view is there, and has been painted.
SHOWN = """const done = arguments[0];
const main = document.querySelector("main");
const look = () => requestAnimationFrame(main.dataset.address ? () => setTimeout(done) : look);
look();"""


def main(report: Path, rounds: int) -> None:
    for route in ("page/overview", "map", "feature/12345", "search?q=7"):
        seconds = []
        for _ in range(rounds):
            with start_chromium(report) as browser:
                browser.get("data:,")
                start = time.perf_counter()
                browser.get((report / "index.html").as_uri() + "#/" + route)
                browser.execute_async_script(SHOWN)
                seconds.append(time.perf_counter() - start)
                urls = [url.split("#")[0].split("?")[0] for url in requests_of(browser) if url.startswith("file://")]
        size = sum(Path(url2pathname(url.removeprefix("file://"))).stat().st_size for url in urls)
        print(f"  {route:<16}{median(seconds):.2f} s, {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]))
