"""Overlaps the Python of one batch with the arithmetic of another."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock, Thread

import torch

# More than this would mostly wait for the interpreter's lock.
_MOST_WORKERS = 4
_THREAD_COUNT = Lock()


def prefetched[Result](items: Iterator[Result]) -> Iterator[Result]:
    """Makes the next item in a thread while the caller works on this one. No item may be None."""
    with ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = pool.submit(next, items, None)
            yield item


def map_on_cpu_threads[Task, Result](work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Divides torch's CPU threads among a few workers, if there are enough tasks to keep them busy."""
    with _THREAD_COUNT:
        threads = torch.get_num_threads()
    workers = max(count for count in range(1, _MOST_WORKERS + 1) if threads % count == 0)
    if workers == 1 or len(tasks) < 2 * workers:
        return list(map(work, tasks))
    with ThreadPoolExecutor(workers, initializer=_limit_this_thread, initargs=(threads // workers,)) as pool:
        return list(pool.map(work, tasks))


def _limit_this_thread(count: int) -> None:
    """`set_num_threads` sets the calling thread's count, and also the default for new threads.

    So a throwaway thread puts that default back at once, and no other thread's count ever changes.
    """
    with _THREAD_COUNT:
        default = torch.get_num_threads()
        torch.set_num_threads(count)
        restore = Thread(target=torch.set_num_threads, args=(default,))
        restore.start()
        restore.join()
