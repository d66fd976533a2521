"""The Python API."""

from __future__ import annotations

import os
import typing
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from levada.connectors.base import DESTINATIONS, SOURCES
from levada.connectors.memory.view import VIEWS, qualified
from levada.document.load import Written
from levada.engines.spark import session
from levada.runner.dispatch import check_document, run_document
from levada.runner.job import EngineName, Request
from levada.spec import Spec

if TYPE_CHECKING:
    from levada.runner.diff import DiffResult
    from levada.runner.inspection import CheckResult, Explanation, Preview
    from levada.runner.pipeline_tests import SuiteResult
    from levada.runner.quality import Quality

Params = Mapping[str, object] | None
InputView = str | Mapping[str, str] | None


def _view_name(view: InputView) -> str | None:
    return qualified(view["name"], view.get("type", "session")) if isinstance(view, Mapping) else view


class Levada:
    """Runs pipeline documents.

    `engine` is `auto`, `embedded` or `spark`. `spark` has the shape of a document's block of that name, and wins over
    it. `memory_limit`, such as "2GB", is where the embedded engine starts to spill to disk.
    """

    def __init__(
        self,
        spark: Mapping[str, Any] | None = None,
        input_view: InputView = None,
        engine: EngineName = "auto",
        memory_limit: str | None = None,
        threads: int | None = None,
    ) -> None:
        if engine not in typing.get_args(EngineName):
            raise ValueError(f"engine is auto, embedded or spark, not {engine!r}")
        self._input_view = input_view
        self._own: dict[tuple[str, str], type[Spec]] = {}
        self._fixed: dict[str, Any] = {
            "engine": engine,
            "spark": spark or {},
            "memory_limit": memory_limit,
            "threads": threads,
        }

    def _request(self, document: Written, params: Params, **more: Any) -> Request:
        return Request(document=document, params=params or {}, extensions=self._own, **self._fixed | more)

    def run(
        self,
        config_path: Written,
        input_df: Any = None,
        columns: Params = None,
        params: Params = None,
        input_view: InputView = None,
        full_refresh: bool = False,
        resume: bool = False,
    ) -> Any:
        """Run a pipeline or workflow, and give its `PipelineResult` or `WorkflowResult`.

        For a bad document or bad data, `success` is false and `error` says why.

        `input_df` replaces the input, `columns` adds constants before the steps, and `input_view` names the input.
        """
        view = _view_name(input_view or self._input_view)
        return run_document(
            self._request(
                config_path,
                params,
                input_df=input_df,
                columns=columns or {},
                input_view=view,
                full_refresh=full_refresh,
            ),
            resume=resume,
        )

    def run_from_dict(
        self,
        config: Mapping[str, Any],
        input_df: Any = None,
        columns: Params = None,
        params: Params = None,
        input_view: InputView = None,
    ) -> Any:
        return self.run(config, input_df, columns, params, input_view)

    def check(self, document: Written, params: Params = None) -> CheckResult:
        """Find a document's mistakes without running it."""
        return check_document(self._request(document, params))

    def explain(self, document: Written, params: Params = None) -> Explanation:
        """The plan, SQL and column lineage. Raises `LevadaError` for a bad document."""
        from levada.runner.inspection import explain

        return explain(self._request(document, params))

    def preview(
        self, document: Written, step: int | str | None = None, rows: int = 20, params: Params = None
    ) -> Preview:
        """The first rows after a step (0 for the input) or of a named data set. It writes nothing."""
        from levada.runner.inspection import preview

        return preview(self._request(document, params), step, rows)

    def export(
        self, document: Written, to: Literal["pyspark", "yaml", "json"] = "pyspark", params: Params = None
    ) -> str:
        """A standalone script, or the document in another syntax. Raises `LevadaError` for a bad document."""
        from levada.runner.export import export

        return export(self._request(document, params), to)

    def diff(self, left: Any, right: Any, keys: Sequence[str] = (), **options: Any) -> DiffResult:
        """Compare two paths or sources, by `keys` or else as multisets."""
        from levada.runner.diff import diff

        return diff(left, right, keys, **self._fixed | options)

    def test(self, paths: Any = ".", match: str | None = None) -> SuiteResult:
        """Run the given/expect tests of these test files, pipelines or folders."""
        from levada.runner.pipeline_tests import run_tests

        return run_tests(paths, match, **self._fixed)

    def quality(self, model: Written, params: Params = None) -> Quality:
        """A quality model, to run with this instance's settings, and its ledger."""
        from levada.runner.quality import Quality

        return Quality(model, params, extensions=self._own, **self._fixed)

    def stop(self) -> None:
        """Forget the views, and stop the Spark session if Levada started it."""
        VIEWS.clear()
        session.stop()

    @property
    def spark(self) -> Any:
        """The Spark session, which is started if there is none."""
        return session.session(self._fixed["spark"])

    def register_history_sink(self, sink: Any) -> None:
        """`sink.send(record)` is called after each run in this process. Its errors only warn."""
        from levada.runner.history import register_sink

        register_sink(sink)

    def register_reader(self, format_name: str, reader_cls: type) -> None:
        """For every run in this process. The classes are described in `levada.extensions`."""
        from levada.runner.spark import extensions

        SOURCES.member(format_name.lower())(extensions.source_for(reader_cls))

    def register_writer(self, format_name: str, writer_cls: type) -> None:
        from levada.runner.spark import extensions

        DESTINATIONS.member(format_name.lower())(extensions.destination_for(writer_cls))

    def register_transformation(self, name: str, transformation_cls: type) -> None:
        """For this instance's runs: a PySpark class, or a native `Step`, which runs on both engines."""
        from levada.runner.spark import extensions

        self._own["step", name] = extensions.step_for(transformation_cls)

    def register_validator(self, name: str, validator_cls: type) -> None:
        """For this instance's runs: a PySpark class, or a native `Rule`."""
        from levada.runner.spark import extensions

        self._own["rule", name] = extensions.rule_for(validator_cls)


class Pipeline:
    """One document, to be run with the default settings."""

    def __init__(self, document: Written) -> None:
        self._document = document

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Pipeline:
        return cls(path)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Pipeline:
        return cls(data)

    def run(self, input_df: Any = None, columns: Params = None, params: Params = None) -> Any:
        return Levada().run(self._document, input_df, columns, params)
