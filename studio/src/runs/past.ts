import { get, useLoad } from "../api";
import type { Output, RuleResult, Run, TaskResult } from "./store";

export interface PastRun {
  id: string;
  /** The workflow's run that this one was part of. */
  parent: string | null;
  name: string;
  kind: string;
  /** Null if the document is gone. */
  path: string | null;
  status: string;
  started_at: string;
  seconds: number;
  engine: string | null;
  rows_read: number | null;
  rows_written: number | null;
  error: string | null;
  steps: { step: string; seconds: number }[];
  rules: RuleResult[];
  outputs: Output[];
  tasks: TaskResult[];
}

export const MOST_RUNS = 200;

export const usePastRuns = (query: { path?: string; status?: string; limit?: number }, changed?: unknown) =>
  useLoad(
    (signal) => get<PastRun[]>("runs/history", { limit: MOST_RUNS, ...query }, signal),
    [query.path, query.status, changed],
  );

export const asRun = (past: PastRun): Run => ({
  ...past,
  stages: [],
  log: [],
  result: { ...past, step_times: past.steps, validation_results: past.rules, output_metrics: past.outputs },
});
