"""Usage: count_results.py FOLDER STATUS

Sums the JUnit files in FOLDER into one line. STATUS is non-zero if a test runner failed, and is passed on.
"""

import sys
from pathlib import Path
from xml.etree import ElementTree


def main(folder: Path, status: int) -> int:
    passed = failed = skipped = 0
    for file in folder.glob("*.xml"):
        for case in ElementTree.parse(file).iter("testcase"):
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                failed += 1
            elif "skipped" in outcomes:
                skipped += 1
            else:
                passed += 1
    # A runner that crashed wrote no file.
    if status != 0:
        failed = max(failed, 1)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
