"""What the agent costs its targets and its machine, and how much it sends."""

import contextlib
import itertools
import re
import statistics
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator

from harness import CURRENT, LATEST, Child, Clrprobe, Runtime, Shop, Target, apps, clean_environment
from harness.agent import Agent, Receiver, fetch
from harness.web import steady_load

from . import cost, table, tracers
from .engine import megabytes_of
from .settings import Settings, scenario
from .tracers import Job, Tracer, Usage

SERVICES, BUSY = 50, 5
MINUTES = 2
NODES = 1000


def new_agent(stack: contextlib.ExitStack, scratch: Path) -> Agent:
    return Agent(Clrprobe(stack), Path(tempfile.mkdtemp(dir=scratch)))


def start_shop(stack: contextlib.ExitStack, runtime: Runtime, tag: str) -> Shop:
    command = [runtime.dotnet, apps.shop_dll(), "--urls", "http://127.0.0.1:0", "--tag", tag]
    shop = stack.enter_context(Shop(command, env=clean_environment(), cwd=apps.shop_dll().parent))
    shop.wait_until_ready()
    shop.warm_up()
    return shop


def serve(agent: Agent, quiet: list[Shop], seconds: float) -> None:
    """Each quiet service gets a request every ten seconds, and the agent a scrape."""
    end = time.monotonic() + seconds
    for shop in itertools.cycle(quiet):
        if time.monotonic() > end:
            return
        fetch(shop.url + "/products/7")
        if shop is quiet[0]:
            fetch(agent.url + "/metrics")
        time.sleep(10 / len(quiet))


def fleet(settings: Settings) -> None:
    with contextlib.ExitStack() as stack:
        agent, receiver = new_agent(stack, settings.scratch), stack.enter_context(Receiver()).open()
        shops = [start_shop(stack, CURRENT[-1 - i % 3], agent.tag) for i in range(SERVICES)]
        for shop in shops[:BUSY]:
            stack.enter_context(steady_load(shop, connections=40))
        began = time.monotonic()
        agent.start("--push", receiver.url, interval=None)
        agent.wait_for(*shops)
        attach_seconds = time.monotonic() - began
        serve(agent, shops[BUSY:], 150)
        start, costs = Usage.of(agent.child), [agent.metric("probe_cost_seconds_total", pid=each.pid) for each in shops]
        serve(agent, shops[BUSY:], 60 * MINUTES)
        end = Usage.of(agent.child)
        loss = max(agent.metric("probe_cost_seconds_total", pid=each.pid) - was for each, was in zip(shops, costs))
        own, kernel = megabytes_of(agent.child)
        lost = agent.metric("agent_lost_samples_total")
        agent.stop()
        last_minute = sorted({int(push.query["from"]) // 60 for push in receiver.pushes})[-2]
        pushed = [len(push.body) for push in receiver.pushes if int(push.query["from"]) // 60 == last_minute]
        stored = [path.stat().st_size for path in agent.files()
                  if path.name.startswith(time.strftime("%Y%m%dT%H%M", time.gmtime(60 * last_minute)))]

    table.heading(f"{SERVICES} services on three runtimes, {BUSY} of them at 200 requests a second", "", "Measured")
    table.row("To attach them all", f"{attach_seconds:.1f} s")
    table.row("The agent's CPU", f"{100 * end.share_of_core_since(start):.1f}% of one core")
    table.row("Its memory", f"{own + kernel:.0f} MB: {own:.0f} resident, {kernel:.0f} in the kernel")
    table.row("The greatest loss to a target, by the agent's estimate", f"{100 * loss / 60 / MINUTES:.2f}% of one core")
    table.row("Samples lost", f"{lost:.0f}")
    table.row("Files in a minute", f"{len(stored)}, {sum(stored) / 1e6:.2f} MB")
    table.row("Pushes in a minute", f"{len(pushed)}, {sum(pushed) / 1e6:.2f} MB")
    table.row(f"{NODES:,} such nodes push",
              f"{len(pushed) * NODES / 60:,.0f} requests a second, {sum(pushed) * NODES * 1440 / 1e9:,.0f} GB a day")


@contextlib.contextmanager
def under_agent(job: Job) -> Iterator[Child]:
    with contextlib.ExitStack() as stack:
        agent = new_agent(stack, job.scratch)
        agent.tag = Path(f"/proc/{job.pid}/cmdline").read_text().split("\0")[-2]
        agent.start(interval=None)
        agent.wait_for_line(rf"recording process {job.pid}\b")
        yield agent.child
        agent.stop()


AGENT = Tracer("the agent", under_agent, milliseconds=3000, settling_seconds=1)


def throughput_loss(settings: Settings, target: Target, rate: Callable[[], float]) -> list[list[float]]:
    """Of no tracer, and of the agent."""
    losses: list[list[float]] = [[], []]
    rate()
    before = rate()
    for _ in range(settings.rounds):
        for tool, lost in zip((tracers.NONE, AGENT), losses):
            with tool.trace(Job(target.pid, settings.scratch)):
                rate()
                traced = rate()
            after = rate()
            lost.append(1 - 2 * traced / (before + after))
            before = after
    return losses


def rounds_per_second(target: Target, **arguments: object) -> float:
    began = time.monotonic()
    with target.repeating(**arguments) as truth:
        time.sleep(1.5)
    return float(truth["rounds"] / (time.monotonic() - began))


def loss(settings: Settings) -> None:
    table.heading("A target's loss to the agent", "Workload", "No tracer (noise)", "The agent")
    tagged = {"tag": settings.scratch.name}
    for workload in (cost.Workload(50, pace, mixed=1) for pace in (100, 1000, 0)):
        with scenario(workload.scenario, arguments=tagged) as target:
            measured = cost.measure(settings, target, workload, [tracers.NONE, AGENT])
        table.row(workload, *(table.noise([each.lost_share for each in rounds]) for rounds in measured))
    with scenario("Throws", arguments=tagged) as target:
        table.row("nothing but throws",
                  *map(table.noise, throughput_loss(settings, target, lambda: rounds_per_second(target))))
    with contextlib.ExitStack() as stack:
        shop = start_shop(stack, LATEST, settings.scratch.name)
        shop.measure_load(10)
        table.row("the ASP.NET Core sample at full load",
                  *map(table.noise, throughput_loss(settings, shop, lambda: shop.measure_load(2).per_second)))


def first_sample(settings: Settings) -> None:
    table.heading("From a process's start until all its probes are in", "Runtime", "The first", "Later ones")
    with contextlib.ExitStack() as stack:
        agent = new_agent(stack, settings.scratch)
        agent.start(interval=None)
        for runtime in CURRENT:
            seconds = []
            for _ in range(1 + settings.rounds):
                began = time.monotonic()
                with scenario("Shares", runtime, arguments={"tag": agent.tag}) as target:
                    agent.wait_for(target)
                    seconds.append(time.monotonic() - began)
            table.row(runtime.version, f"{seconds[0]:.2f} s", f"{statistics.median(seconds[1:]):.2f} s")


def churn(settings: Settings) -> None:
    """An hour at five rounds. Three are alive at any time."""
    table.heading("A process comes and one goes every 3.6 s", "Processes so far", "Resident", "In the kernel",
                  "Descriptors")
    with contextlib.ExitStack() as stack:
        agent, receiver = new_agent(stack, settings.scratch), stack.enter_context(Receiver()).open()
        agent.start("--push", receiver.url, interval=None)
        alive: list[Target] = []
        began = time.monotonic()
        for count in range(1, 200 * settings.rounds + 1):
            name = ("Shares", "Throws", "Contention", "Pauses", "Churn")[count % 5]
            target = stack.enter_context(scenario(name, CURRENT[count % len(CURRENT)], arguments={"tag": agent.tag}))
            agent.wait_for(target)
            target.go()
            alive.append(target)
            if len(alive) > 3:
                alive.pop(0).exit()
            time.sleep(max(began + 3.6 * count - time.monotonic(), 0))
            if count % 100 == 0:
                table.row(f"{count:,}", *(f"{each:.1f} MB" for each in megabytes_of(agent.child)),
                          len(list(Path(f"/proc/{agent.child.pid}/fd").iterdir())))
        complaints = re.sub(r".*(recording process|has ended).*\n", "", agent.child.stderr.so_far())
        assert agent.metric("agent_failures_total") == 0 == agent.metric("agent_dropped_profiles_total"), complaints


def run(settings: Settings) -> None:
    for measurement in (fleet, loss, first_sample, churn):
        if settings.only.search(measurement.__name__):
            measurement(settings)
