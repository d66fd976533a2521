"""Tests of a pipeline: literal rows in place of its sources, and the rows expected at its destinations."""

from levada.runner.pipeline_tests.suite import CaseResult, SuiteResult, run_tests

__all__ = ["CaseResult", "SuiteResult", "run_tests"]
