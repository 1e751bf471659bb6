"""`python -m benchmarks NAME [OPTIONS]` runs benchmarks/NAME.py. With no name, it runs `compare`."""

import runpy
import sys

name = sys.argv.pop(1) if len(sys.argv) > 1 and not sys.argv[1].startswith("-") else "compare"
runpy.run_module(f"benchmarks.{name}", run_name="__main__", alter_sys=True)
