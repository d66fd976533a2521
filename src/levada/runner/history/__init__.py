"""The record of past runs."""

from levada.runner.history.recording import HistorySink, Recording, register_sink, unregister_sink
from levada.runner.history.store import find_run, list_runs

__all__ = ["HistorySink", "Recording", "find_run", "list_runs", "register_sink", "unregister_sink"]
