#!/usr/bin/env python3
"""Times the release build against its targets, beside ns-3. Exits 1 if a target is missed.

Every time is that of a whole process, results written. Needs Debian's libns3-dev for the ns3 part.
"""

import argparse
import subprocess
import sys

import engine
import paths
import sharing
import workbench
from timing import ROOT

PARTS = {
    "ns3": engine.against_ns3,
    "threads": engine.threads,
    "scale": engine.scale,
    "schemes": engine.schemes,
    "features": engine.features,
    "sharing": sharing.speed,
    "paths": paths.speed,
    "shares": sharing.accuracy,
    "sweeps": workbench.sweeps,
    "reports": workbench.reports,
    "python": workbench.python,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    subprocess.run(["cargo", "build", "--release", "--locked", "--quiet"], cwd=ROOT, check=True)
    missed = False
    for row in (row for part in parts for row in PARTS[part]()):
        verdict = f"target {row.target}: {'met' if row.met else 'MISSED'}" if row.target else ""
        print(f"{row.name:38}{row.result:50}{verdict}".rstrip(), flush=True)
        missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
