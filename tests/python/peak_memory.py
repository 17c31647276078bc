"""peak_memory.py COMMAND...: runs it, and writes the most kB that it held into the file `peak`."""

import resource
import subprocess
import sys
from pathlib import Path

code = subprocess.call(sys.argv[1:])
Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(code)
