"""create_environment.py FOLDER SPECIFICATION: what ./dev runs in place of conda, with py-rattler on the path."""

import asyncio
import re
import sys
from pathlib import Path

from rattler import MatchSpec, VirtualPackage, install, solve


async def create(folder: Path, specification: Path) -> None:
    # A plain string would be parsed strictly, without conda's name=version=build.
    packages = [MatchSpec(line) for line in re.findall(r"^\s+- (\S+)", specification.read_text(), re.MULTILINE)]
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
