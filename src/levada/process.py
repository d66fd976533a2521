"""Settings for a process that runs Levada and nothing else."""

import atexit
import gc


def take_over() -> None:
    """Importing makes many objects and no garbage. Collecting less often starts a run a tenth sooner."""
    gc.set_threshold(200_000)
    # Searching them all once more on the way out would take a sixth of a small run.
    atexit.register(gc.freeze)
