"""Prints how many tests passed, failed and were skipped in the JUnit reports that exist."""

import sys
from pathlib import Path
from xml.etree import ElementTree

passed = failed = skipped = 0
for path in filter(Path.exists, map(Path, sys.argv[1:])):
    for case in ElementTree.parse(path).iter("testcase"):
        outcomes = {child.tag for child in case}
        if outcomes & {"failure", "error"}:
            failed += 1
        elif "skipped" in outcomes:
            skipped += 1
        else:
            passed += 1
print(passed, failed, skipped)
