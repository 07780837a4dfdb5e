"""A typical test:

    @on_runtimes(CURRENT)
    def test_orders_are_blamed(clrprobe, start, runtime):
        target = start("Shares", runtime)
        recording = clrprobe.attach("alloc", target, "--format", "folded")
        truth = target.go(megabytes=100)
        stacks = recording.stop().folded
        assert stacks.ending("Scenarios.Shares.MakeOrders", "Scenarios.Order").total > truth["allocated_bytes"] / 2
"""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import LATEST, Clrprobe, Shop, Target, apps, clean_environment, need  # noqa: E402
from harness.agent import Agent  # noqa: E402
from harness.browser import start_chromium, start_firefox  # noqa: E402
from harness.deployments import SINGLE_FILE, SINGLE_FILE_11  # noqa: E402
from harness.selection import spare_cases  # noqa: E402
from harness.target import encode_arguments  # noqa: E402


def pytest_collection_modifyitems(config, items):
    if os.environ.get("CLRPROBE_ALL_CASES") or config.option.keyword:
        return
    spare = spare_cases(items)
    config.hook.pytest_deselected(items=spare)
    items[:] = [item for item in items if item not in spare]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so a skip there would be a test that silently never runs."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"


@pytest.fixture
def cleanup():
    """Ends whatever was entered into it when the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def clrprobe(cleanup):
    return Clrprobe(cleanup)


@pytest.fixture
def agent(clrprobe, tmp_path):
    return Agent(clrprobe, tmp_path / "recordings")


@pytest.fixture
def start(cleanup):
    """Starts a scenario and waits until it is ready.

    `gc` is "workstation" or "server". `launcher` replaces `dotnet Scenarios.dll`, and `under` goes before it.
    Other keywords are the scenario's arguments.
    """
    def start_scenario(scenario, runtime=LATEST, *, gc=None, env=None, launcher=None, under=(), wait=True, **arguments):
        need(gc != "server" or len(os.sched_getaffinity(0)) > 1, "two processors for the server GC")
        launcher = launcher or [runtime.dotnet, apps.scenarios_dll()]
        command = [*under, *launcher, scenario, *encode_arguments(arguments)]
        target = cleanup.enter_context(Target(command, env=clean_environment(env, gc)))
        if wait:
            target.wait_until_ready()
            assert gc is None or target.ready["server_gc"] == (gc == "server")
        return target

    return start_scenario


@pytest.fixture(params=[SINGLE_FILE, SINGLE_FILE_11], ids=str)
def start_single_file(request, start):
    """Starts any scenario inside each single-file app, which was published with Shares alone."""
    def start_hooked(scenario, env=None, **arguments):
        hook = {"DOTNET_STARTUP_HOOKS": apps.hook_dll()}
        return start(scenario, launcher=[request.param.executable], env=hook | (env or {}), **arguments)

    return start_hooked


@pytest.fixture
def start_shop(cleanup):
    def start_service(runtime=LATEST, *, gc=None, env=None, fault="None", tag=""):
        command = [runtime.dotnet, apps.shop_dll(), "--urls", "http://127.0.0.1:0", "--fault", fault]
        command += ["--tag", tag] if tag else []
        shop = cleanup.enter_context(Shop(command, env=clean_environment(env, gc), cwd=apps.shop_dll().parent))
        shop.wait_until_ready()
        return shop

    return start_service


@pytest.fixture(params=["workstation", "server"])
def gc(request):
    """A test that takes this runs under both collectors."""
    return request.param


@pytest.fixture(scope="module", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def browser(request):
    started = request.param()
    yield started
    started.quit()


@pytest.fixture
def public_path(cleanup):
    """Like tmp_path, but other users can reach it."""
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="clrprobe-test-")))
    folder.chmod(0o755)
    return folder
