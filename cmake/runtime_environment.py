"""Prints an environment.yml of the packages whose libraries a program loads: runtime_environment.py PROGRAM ENV"""

import json
import subprocess
import sys
from pathlib import Path


def main(program: str, environment: str) -> None:
    listing = subprocess.run(["ldd", program], check=True, capture_output=True, text=True).stdout
    loaded = {Path(line.split(" => ")[1].rsplit(" (", 1)[0]) for line in listing.splitlines() if " => " in line}
    names = {f"lib/{path.name}" for path in loaded}
    packages = (json.loads(path.read_text()) for path in sorted(Path(environment, "conda-meta").glob("*.json")))
    print("channels: [conda-forge]\ndependencies:")
    for package in packages:
        # libblas has no file that is loaded by its name, but it chooses OpenBLAS.
        if package["name"] == "libblas" or names.intersection(package["files"]):
            print(f"  - {package['name']}={package['version']}={package['build']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
