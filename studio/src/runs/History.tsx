import { History } from "lucide-react";
import { useState } from "react";
import { href, navigate, useRoute } from "../router";
import { usePolling } from "../shell/hooks";
import { Empty, Failure, formatCount, formatSeconds, formatTime, Loading, Status } from "../ui";
import { asRun, MOST_RUNS, type PastRun, usePastRuns } from "./past";
import { RunView } from "./RunView";

export function RecentRuns() {
  const { data, error } = usePastRuns({ limit: 5 });
  return (
    <section className="stack">
      <h2>Latest runs</h2>
      {error && <Failure error={error} />}
      {data?.length === 0 && <p className="muted">Nothing has been run yet.</p>}
      {!!data?.length && <RunTable runs={data} />}
    </section>
  );
}

export function HistoryPage() {
  const { query } = useRoute();
  const { data, error, reload } = usePastRuns({ status: query.status });
  const [search, setSearch] = useState("");
  usePolling(async () => reload(), 5000);
  if (error) return <Failure error={error} retry={reload} />;
  if (!data) return <Loading />;
  const chosen = data.find((run) => run.id === query.run);
  if (chosen) return <RunView run={asRun(chosen)} title={chosen.name} />;
  if (!data.length && !query.status)
    return (
      <Empty icon={History} title="No runs yet">
        Runs of this project's pipelines and workflows appear here, also those from the command line.
      </Empty>
    );
  const matching = data.filter((run) => `${run.name} ${run.path}`.toLowerCase().includes(search.toLowerCase()));
  return (
    <div className="page">
      <header className="row">
        <h1 className="grow">Runs</h1>
        <input
          aria-label="Search runs"
          placeholder="Search"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        <select
          aria-label="Result"
          value={query.status ?? ""}
          onChange={(event) => navigate("runs", { status: event.target.value })}
        >
          <option value="">Any result</option>
          {["ok", "warning", "failed", "skipped", "interrupted"].map((status) => (
            <option key={status}>{status}</option>
          ))}
        </select>
      </header>
      {matching.length ? <RunTable runs={matching} /> : <Empty title="No run matches" />}
      {data.length === MOST_RUNS && (
        <p className="muted">
          These are the newest {MOST_RUNS}. <code>levada history</code> lists earlier ones.
        </p>
      )}
    </div>
  );
}

function RunTable({ runs }: { runs: PastRun[] }) {
  return (
    <table className="table">
      <thead>
        <tr>
          <th>Result</th>
          <th>Name</th>
          <th>Started</th>
          <th>Engine</th>
          <th className="number">Rows read</th>
          <th className="number">Rows written</th>
          <th className="number">Time</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <tr key={run.id}>
            <td>
              <Status status={run.status} />
            </td>
            <td>
              <a
                href={
                  run.path && !run.parent
                    ? href("file", { path: run.path, run: run.id })
                    : href("runs", { run: run.id, status: run.status })
                }
              >
                {run.name || run.path}
              </a>
              <span className="muted"> {run.parent ? "in a workflow" : run.kind === "workflow" && "workflow"}</span>
            </td>
            <td className="muted">{formatTime(run.started_at)}</td>
            <td className="muted">{run.engine || "–"}</td>
            <td className="number">{formatCount(run.rows_read)}</td>
            <td className="number">{formatCount(run.rows_written)}</td>
            <td className="number">{formatSeconds(run.seconds)}</td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}
