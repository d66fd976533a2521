"""Where a document's incremental sources keep their state."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from levada.access import ADMITTING
from levada.connectors.base import Destination
from levada.connectors.files.folder import FolderDestination
from levada.connectors.systems import SystemDestination
from levada.document.model import Document
from levada.errors import located
from levada.portable.publishing.files import Files
from levada.portable.publishing.states import folder_state, state_name_in

_WITHOUT_OUTPUT = ".levada/state"


def label_of(destination: Destination) -> str:
    return f"{destination.tag} {destination.path}"


def table_in_name(destination: SystemDestination) -> str:
    return "" if destination.state_is_per_table else destination.path


class StatePlaces:
    """The first output that is a folder and each system that can keep state or, failing those, a folder of its own."""

    def __init__(self, document: Document) -> None:
        outputs = document.main_outputs
        self.output = next((each for each in outputs if isinstance(each, FolderDestination)), None)
        keepers = [each for each in outputs if isinstance(each, SystemDestination) and each.keeps_state]
        self.systems = list({each.system(): each for each in reversed(keepers)}.values())
        self.is_apart = not (self.output or self.systems)
        """No output holds the state."""
        self.uses_folder = bool(self.output) or self.is_apart
        self.folder = os.path.expanduser(self.output.state_folder) if self.output else _WITHOUT_OUTPUT
        """Locked even where it is not used, so that two runs do not start from the same state."""

    def readers(self, files: Files, spark: Any) -> dict[str, Callable[[str], str | None]]:
        def read_system(destination: SystemDestination, name: str) -> str | None:
            with located(destination.location):
                return destination.read_state(state_name_in(table_in_name(destination), name), spark)

        ADMITTING.get()(self.output)
        owner = os.path.expanduser(self.output.path) if self.output else self.folder
        label = label_of(self.output) if self.output else self.folder
        found: dict[str, Callable[[str], str | None]] = {label_of(e): partial(read_system, e) for e in self.systems}
        return found | ({label: partial(folder_state, files, self.folder, owner)} if self.uses_folder else {})
