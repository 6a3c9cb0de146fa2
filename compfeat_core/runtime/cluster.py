"""A connection to a Dask cluster that answers in time and runs the software that we run."""

import asyncio
import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from copy import deepcopy
from typing import Any

from compfeat_core.errors import CompfeatError
from compfeat_core.runtime.job import POLL_SECONDS, Job
from compfeat_core.runtime.source_digest import core_fingerprint

TASKS_AHEAD = 4
"""For each thread of the cluster: enough to keep it busy, without piling up results."""
CONNECT_SECONDS = 5.0
MAX_SILENT_SECONDS = 30.0
QUIET_SECONDS = 2.0
"""A longer silence is reported."""
MAX_WORKERLESS_SECONDS = 60.0
"""How long to wait for a worker to join, or to be restarted, when the cluster has none."""


class Connection:
    def __init__(self, job: Job) -> None:
        self.job, self.address = job, job.scheduler
        job.report(f"Connecting to {self.address}")
        self.client = job.call(self._connect)
        self._checked: set[str] = set()

    def close(self) -> None:
        """Leave the cluster, even if it no longer answers."""
        from distributed.utils import silence_logging_cmgr

        # The scheduler may be gone already, and Dask would then log a traceback beside our message.
        with suppress(OSError), silence_logging_cmgr(logging.CRITICAL):
            self.client.close(timeout=CONNECT_SECONDS)
        self.client.status = "closed"  # or Dask would wait for a frozen scheduler again, as it collects the client

    def await_threads(self) -> int:
        """The cluster's threads, once it has any. Its machines are checked first: our tasks can kill a wrong one."""
        if self.address not in self._checked:
            try:
                found = self._ask(self.client.run_on_scheduler, _software)
            except ImportError as error:
                found = error
            self._check("scheduler", self.address, found)
        deadline = time.monotonic() + MAX_WORKERLESS_SECONDS
        while not (threads := self._ask(self.client.nthreads)):
            if time.monotonic() > deadline:
                raise CompfeatError(f"The Dask scheduler at {self.address} has no workers: start some.")
            self.job.report("Waiting for the cluster's workers")
            time.sleep(POLL_SECONDS)
        if new := sorted(set(threads) - self._checked):
            for worker, found in self._ask(self.client.run, _software, workers=new, on_error="return").items():
                if not isinstance(found, OSError):  # it has just died
                    self._check("worker", worker, found)
        return sum(threads.values())

    def hold(self, value: Any) -> Any:
        """A future of the value. Unlike scattered data, the scheduler can make it again when its worker dies."""
        return self.client.submit(_Parcel(value).open, pure=False)

    def results(self, function: Callable[..., Any], calls: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
        """In the order of the calls, each a tuple of arguments."""
        ahead, pending = TASKS_AHEAD * self.await_threads(), deque[Any]()
        for arguments in calls:
            pending.append(self.client.submit(function, *arguments, pure=False))
            if len(pending) > ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())
        self.await_threads()  # checks the workers that joined meanwhile, before their results are used

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Raise Dask's failures as a CompfeatError that says what to do."""
        from distributed import KilledWorker

        try:
            yield
        except CompfeatError:
            raise
        except KilledWorker as error:
            raise CompfeatError(
                f"Workers of {self.address} keep dying on one shard: give them more memory, and this Compfeat."
            ) from error
        except Exception as error:
            if isinstance(error, OSError | CancelledError) or self.client.status != "running":
                raise CompfeatError(f"The connection to the Dask scheduler at {self.address} was lost.") from error
            raise

    def _result(self, future: Any) -> Any:
        checked = time.monotonic()

        def waiting() -> None:
            nonlocal checked
            if time.monotonic() - checked > 1:
                self.await_threads()
                checked = time.monotonic()

        # On a thread, because Dask's own timeout can fail when it falls just as the result arrives.
        return self.job.call(future.result, waiting)

    def _connect(self) -> Any:
        try:
            from distributed import Client, Security, rpc
        except ImportError:
            raise CompfeatError('Counting on a cluster needs Dask: pip install "compfeat[cluster]".') from None

        async def versions(connection_args: dict[str, Any]) -> Any:
            async with rpc(self.address, connection_args=connection_args, timeout=CONNECT_SECONDS) as scheduler:
                return await asyncio.wait_for(scheduler.versions(), CONNECT_SECONDS)

        try:
            security = Security().get_connection_args("client")
        except (OSError, ValueError) as error:
            raise CompfeatError(f"Dask cannot load the certificates that its configuration names: {error}.") from error
        if self.address.startswith(("tls:", "wss:")) and not security["ssl_context"]:
            raise CompfeatError(
                f"{self.address} needs certificates: name them in Dask's configuration, under distributed.comm.tls."
            )
        try:
            # Asked before joining, as a client hangs on a frozen scheduler, and trips over one of another version.
            theirs = asyncio.run(versions(security))["packages"]
            self._compare("scheduler", self.address, _software() | {"Dask": theirs["distributed"]})
            return Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except CompfeatError:
            raise
        except (OSError, ValueError, RuntimeError) as error:
            advice = "check its certificates and yours" if security["ssl_context"] else "start one"
            raise CompfeatError(
                f"No Dask scheduler answers at {self.address}: {advice}, or count here by giving no address."
            ) from error

    def _ask(self, question: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        began = time.monotonic()

        def waiting() -> None:
            if time.monotonic() - began > QUIET_SECONDS:
                self.job.report("Waiting for the cluster to answer")

        try:
            return self.job.call(lambda: question(*arguments, **options, callback_timeout=MAX_SILENT_SECONDS), waiting)
        except TimeoutError as error:
            raise CompfeatError(
                f"The Dask cluster at {self.address} has not answered for {MAX_SILENT_SECONDS:g} seconds: restart it."
            ) from error

    def _check(self, role: str, address: str, found: dict[str, str] | Exception) -> None:
        if isinstance(found, Exception):
            raise CompfeatError(
                f"The Dask {role} at {address} lacks this version of Compfeat: install it, and restart the {role}."
            ) from found
        self._compare(role, address, found)
        self._checked.add(address)

    @staticmethod
    def _compare(role: str, address: str, theirs: dict[str, str]) -> None:
        for name, ours in _software().items():
            if theirs.get(name) != ours:
                raise CompfeatError(
                    f"The Dask {role} at {address} has {name} {theirs.get(name)}, and this computer has {ours}: "
                    f"install the same version on both, and restart the {role}."
                )


class _Parcel:
    """Hides a value from Dask, which would otherwise take dataclasses apart in search of futures."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return deepcopy(self.value)  # arrays arrive read-only, for which Numba would compile every kernel again


def _software() -> dict[str, str]:
    """The versions that all the machines must share."""
    import distributed

    return {
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "Dask": distributed.__version__,
        "Compfeat": f"build {core_fingerprint()[:8]}",
    }
