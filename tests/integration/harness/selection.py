"""Which cases of a test a usual run takes. All combinations would not fit into CI's half hour."""

import zlib
from typing import Any

Choice = tuple[str, str]


def _choices_of(case: Any) -> set[Choice]:
    return {(name, repr(value)) for name, value in case.callspec.params.items()}


def _wanted_choices(cases: list[Any]) -> set[Choice]:
    """Each value of each parameter; but of the runtimes the newest, and one more that differs from test to test."""
    wanted = set().union(*map(_choices_of, cases))
    runtimes = sorted({case.callspec.params["runtime"] for case in cases if "runtime" in case.callspec.params},
                      key=lambda runtime: (runtime.major, runtime.version))
    if len(runtimes) > 2 and not cases[0].get_closest_marker("every_runtime"):
        older = runtimes[:-1]
        del older[zlib.crc32(cases[0].originalname.encode()) % len(older)]
        wanted -= {("runtime", repr(runtime)) for runtime in older}
    return wanted


def spare_cases(items: list[Any]) -> list[Any]:
    """Those that add no wanted value to the others of their test."""
    tests: dict[tuple[object, str], list[Any]] = {}
    for item in items:
        if hasattr(item, "callspec"):
            tests.setdefault((item.path, item.originalname), []).append(item)
    for cases in tests.values():
        wanted = _wanted_choices(cases)
        while wanted:
            best = max(reversed(cases), key=lambda case: len(_choices_of(case) & wanted))
            wanted -= _choices_of(best)
            cases.remove(best)
    return [case for cases in tests.values() for case in cases]
