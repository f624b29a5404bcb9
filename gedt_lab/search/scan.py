"""Runs the blocks of a scan in slices, on threads or on a Dask cluster, and keeps the leaders."""

from concurrent.futures import CancelledError
from functools import partial
from math import ceil
from typing import Any

from joblib.parallel import get_active_backend

from gedt_lab.search.scan_blocks import BlockPlan, RankedSets
from gedt_lab.threads import map_in_threads

# A scan goes to the cluster if it takes a few seconds, and far longer than sending its data.
_MIN_REMOTE_BLOCKS, _MAX_BYTES_PER_BLOCK = 200, 100_000


class OrderScan:
    """One pass over the blocks of `plan`. Slice i has every `slice_count`-th block from block i.

    Attributes
    ----------
    best : RankedSets
        The leaders of the finished slices, in descending order of rank.
    """

    def __init__(self, plan: BlockPlan, slice_count: int) -> None:
        self._plan, self._slice_count = plan, slice_count
        self._remote: _RemoteScan | None = None
        self.best = RankedSets.create_empty(plan.order)

    def scan_slice(self, index: int, threads: int) -> None:
        """Scan one slice. The result does not depend on where, or on how many threads."""
        plan, floor = self._plan, self.best.floor
        min_blocks = max(_MIN_REMOTE_BLOCKS, plan.data.tiles.nbytes / _MAX_BYTES_PER_BLOCK)
        if plan.block_count >= min_blocks and (client := _get_dask_client()):
            if not self._remote or self._remote.client is not client:
                self._remote = _RemoteScan(client, plan, self._slice_count)
            results = self._remote.scan_slice(index, floor)
        else:
            tasks = _split_slice(plan, index, self._slice_count, threads)
            results = map_in_threads(partial(plan.scan_blocks, floor=floor), tasks, threads)
        self.best = plan.merge_results([self.best, *results])

    def compute_coverage(self) -> float:
        """Compute the fraction of all sets that was tried."""
        return self._plan.compute_coverage(self.best.tried_count)


def _split_slice(plan: BlockPlan, index: int, slice_count: int, task_count: int) -> list[range]:
    blocks = range(index, plan.block_count, slice_count)
    size = ceil(len(blocks) / task_count) or 1
    return [blocks[start : start + size] for start in range(0, len(blocks), size)]


def _get_dask_client() -> Any:
    """Return the client that joblib is configured with, unless this is one of its own jobs."""
    backend, _ = get_active_backend()
    is_dask = type(backend).__name__ == "DaskDistributedBackend" and not backend.nesting_level
    return backend.client if is_dask else None


class _RemoteScan:
    """Sends a plan to every worker once, and then only the numbers of its blocks.

    The next slice is always submitted too. That keeps the workers busy, and stops Dask from
    dropping their copies of the plan as unused.
    """

    def __init__(self, client: Any, plan: BlockPlan, slice_count: int) -> None:
        self.client, self._plan, self._slice_count = client, plan, slice_count
        self._send_plan()

    def scan_slice(self, index: int, floor: float) -> list[RankedSets]:
        try:
            return self._gather_slice(index, floor)
        except CancelledError:  # every worker that held the plan has died
            self._send_plan()
            return self._gather_slice(index, floor)

    def _send_plan(self) -> None:
        self._futures: dict[int, list[Any]] = {}  # by slice
        self._remote_plan = self.client.scatter(self._plan, broadcast=True, hash=False)

    def _gather_slice(self, index: int, floor: float) -> list[RankedSets]:
        thread_count = sum(self.client.nthreads().values()) or 1
        for submitted in range(index, min(index + 2, self._slice_count)):
            if submitted not in self._futures:
                self._futures[submitted] = [
                    self.client.submit(
                        BlockPlan.scan_blocks, self._remote_plan, blocks, floor, pure=False
                    )
                    for blocks in _split_slice(
                        self._plan, submitted, self._slice_count, thread_count
                    )
                ]
        return list(self.client.gather(self._futures.pop(index)))
