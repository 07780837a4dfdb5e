"""Load for the web services of tests/apps."""

import contextlib
from pathlib import Path
from typing import Iterator

from .child import Child
from .paths import APPS
from .requirements import need_program
from .target import Shop

# The type that each endpoint of tests/apps/endpoints works with.
ENDPOINT_TYPES = {
    "[GET /minimal/sync/{id}]": "MinimalSync",
    "[GET /minimal/async/{id}]": "MinimalAsync",
    "[GET /mvc/sync/{id}]": "MvcSync",
    "[GET /mvc/async/{id}]": "MvcAsync",
    "[POST /mvc/async/{id}]": "MvcPost",
    "[POST /greet.Greeter/Greet]": "Rpc",
}

# For each of the sample service's faults: the overview's finding, and its endpoint.
FAULTS = {
    "SyncOverAsync": ("pool_starved", "GET /shop/quote"),
    "Semaphore": ("contended_semaphore", "POST /shop/reservations/{id}"),
    "Deadlock": ("deadlock", "POST /shop/transfers/{from}"),
    "Exceptions": ("exception_storm", "GET /shop/coupons/{code}"),
    "ManagedLeak": ("managed_leak", "POST /shop/visits"),
    "NativeLeak": ("native_leak", "GET /shop/previews/{id}"),
    "HotLoop": ("hot_code", "GET /shop/recommendations"),
    "LargeObjects": ("large_object_churn", "GET /shop/export"),
    "Collect": ("induced_collections", "POST /shop/refresh"),
}


def place_of(fault: str) -> str:
    return next(f"({path.name}:{number})" for path in (APPS / "shop").glob("*.cs")
                for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith(f"// fault: {fault}"))


def call_every_endpoint(service: Shop, folder: Path, requests: int, is_http2: bool, item: str = "7") -> None:
    """All at once, that many times each. gRPC always speaks HTTP/2."""
    message = folder / "empty-message"
    message.write_bytes(bytes(5))
    with contextlib.ExitStack() as cleanup:
        clients = []
        for endpoint in ENDPOINT_TYPES:
            verb, route = endpoint.strip("[]").split()
            is_grpc = "Greeter" in route
            options = ["--data", message] if verb == "POST" else []
            options += ["--header", "content-type: application/grpc"] if is_grpc else []
            options += ["-m", 2, service.ready["http2"]] if is_http2 or is_grpc else ["--h1", service.url]
            options[-1] = f"{options[-1]}{route.replace('{id}', item)}"
            clients.append(cleanup.enter_context(Child([need_program("h2load"), "-n", requests, "-c", 2, *options])))
        for client in clients:
            output = client.stdout.whole().decode()
            assert f"{requests} 2xx" in output, output + service.stdout.so_far()


@contextlib.contextmanager
def steady_load(shop: Shop, connections: int = 200) -> Iterator[None]:
    """Five requests a second from each connection, for the length of the block."""
    with Child([need_program("wrk"), "--threads", 1, "--connections", connections, "--duration", "1h",
                "--timeout", 60, "--script", APPS / "shop" / "steady.lua", shop.url]) as wrk:
        yield
        assert wrk.is_alive(), wrk.stderr.so_far()
