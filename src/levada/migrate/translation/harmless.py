"""Settings that do not affect rows. Any other that a rule has not read is a gap."""

from __future__ import annotations

from levada.migrate.gaps import Findings, GapError, Opening, fingerprint
from levada.migrate.model import Stage
from levada.migrate.settings import Settings

_HOW_IT_RUNS = """
    execmode combinability preserve partitioning collecting nodepool nodemap nodeconstraints resourcepool
    bufmode maxmembufsize buffreerun queueuppersize diskwriteinc
"""
_ANYWHERE = _HOW_IT_RUNS.split()
_UNSET = ("", "false")


def check_understood(stage: Stage, findings: Findings) -> None:
    check_settings(stage.settings, stage.type, findings)
    for link in stage.inputs:
        check_settings(link.input_pin, stage.type, findings, link.name)
    for link in stage.outputs:
        check_settings(link.output_pin, stage.type, findings, link.name)


def check_settings(settings: Settings, owner: str, findings: Findings, *within: str) -> None:
    settings.ignore(*_ANYWHERE)
    for path, setting in settings.unread():
        if setting.value.strip().lower() not in _UNSET or setting.children.entries:
            reason = f'the setting "{path}" is not understood'
            error = GapError("setting", f"{owner} {path}", reason)
            error.opening = Opening("setting", findings.place(*within, path), fingerprint(repr(setting)))
            findings.gap(error, *within, original=repr(setting)[:500])
