"""Settings for the processes that run Levada and nothing else."""

import atexit
import gc
import os


def take_over() -> None:
    """Importing makes many objects and no garbage. Collecting less often starts a run a tenth sooner."""
    gc.set_threshold(200_000)
    # Searching them all once more on the way out would take a sixth of a small run.
    atexit.register(gc.freeze)


def usual_workers() -> int:
    """How many processes convert jobs at once."""
    return min(os.cpu_count() or 1, 4)
