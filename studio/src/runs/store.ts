import { get, type Problem, post } from "../api";
import type { Doc } from "../shell/documents";
import { refreshProject } from "../shell/project";
import { createStore } from "../store";
import { toast } from "../ui";

export interface RuleResult {
  code: string;
  rule_type: string;
  severity: string;
  failed_count: number;
  message?: string;
  sample_rows?: Record<string, string | null>[];
}

export interface Output {
  role: string;
  format: string;
  path: string;
  mode: string;
  rows_written: number;
}

export interface TaskResult {
  name: string;
  status: string;
  type?: string;
  seconds?: number;
  attempts?: number;
  detail?: string;
}

export interface RunResult {
  error?: string | null;
  problems?: Problem[];
  warnings?: string[];
  recognised?: string[];
  skip_reason?: string | null;
  engine?: string | null;
  engine_reason?: string;
  rows_read?: number | null;
  rows_written?: number | null;
  step_times?: { step: string; seconds: number }[];
  validation_results?: RuleResult[];
  output_metrics?: Output[];
  side_outputs?: Output[];
  can_resume?: boolean;
}

export interface Run {
  /** Also its id in the history, once it has one. */
  id: string;
  status: string;
  started_at: string;
  seconds: number;
  stages: { label: string; fraction: number | null }[];
  tasks: TaskResult[];
  log: string[];
  result: RunResult | null;
}

const runs = createStore<ReadonlyMap<string, Run>>(new Map());
const busy = new Set<string>();

export const runOptions = createStore({ engine: "auto" });

export const useRun = (path: string) => runs.useValue().get(path);

/** Follows the run that `begin` gives until it ends. The server sets the pace, by holding its answers. */
async function follow(path: string, begin: () => Promise<Run | null>) {
  if (busy.has(path)) return;
  busy.add(path);
  try {
    for (let run = await begin(); run; run = await get<Run>("runs/latest", { path })) {
      runs.set(new Map(runs.get()).set(path, run));
      if (run.status !== "running") break;
    }
    refreshProject();
  } catch (error) {
    toast((error as Error).message, "bad");
    runs.set(new Map([...runs.get()].filter(([key]) => key !== path)));
  } finally {
    busy.delete(path);
  }
}

/** Saves first, since a run reads the file. */
export const startRun = ({ path, params, save }: Doc, options: { resume?: boolean; full_refresh?: boolean } = {}) =>
  follow(path, async () =>
    (await save()) ? post<Run>("runs/start", { path, params, ...runOptions.get(), ...options }) : null,
  );

/** Picks up a run that began before the page was loaded. */
export async function findRun(path: string) {
  const run = runs.get().has(path) ? null : await get<Run | null>("runs/latest", { path });
  if (run) await follow(path, async () => run);
}

export const cancelRun = (path: string) => post("runs/cancel", { path }).catch((error) => toast(error.message, "bad"));
