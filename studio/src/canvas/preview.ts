import { useEffect, useRef, useState } from "react";
import { post, useLoad } from "../api";
import type { Finding } from "../ui/form";
import type { Draft } from "./analysis";
import type { Port } from "./graph";
import type { ColumnProfile } from "./Profile";

interface Shown {
  columns: [name: string, type: string][];
  /** The one with which each row, and the profile, starts. */
  firstColumn: number;
  rows: (string | null)[][];
  count: number;
  isSample: boolean;
  areFailures: boolean;
  notes: string[];
  profile: ColumnProfile[] | null;
  problems: Finding[];
  waiting: Record<string, string>;
  isCancelled: boolean;
}

const SETTLE_MS = 60;
const MARGIN = 16;
const hasRows = (shown: Shown) => !shown.problems.length && !Object.keys(shown.waiting).length && !shown.isCancelled;

/** While a part has a mistake, `shown` holds its last rows that worked or, failing those, the rows of its `feed`. */
export function usePreview(
  draft: Draft,
  port: (Port & { kind: string }) | undefined,
  feed: Port | undefined,
  allRows: boolean,
  profile: boolean,
) {
  const [editor] = useState(() => crypto.randomUUID());
  const view = JSON.stringify([port, profile]);
  // Only the columns in and near the view get values, so a wide table is as quick as a narrow one.
  const [span, setSpan] = useState([0, 3 * MARGIN]);
  const onView = (first: number, last: number) =>
    setSpan((old) => (first >= old[0] && last < old[1] ? old : [Math.max(first - MARGIN, 0), last + MARGIN]));
  const kept = useRef<Shown & { view: string; isInput: boolean }>(undefined);

  async function load(signal: AbortSignal) {
    const ask = ({ part, set }: Port) =>
      post<Shown>(
        "pipelines/preview",
        { ...draft, pointer: part, dataSet: set, allRows, profile, span, editor },
        signal,
      );
    if (!port) return undefined;
    const answer = await ask(port);
    const isInput = answer.problems.length > 0 && (kept.current?.view !== view || kept.current.isInput);
    const rows = isInput && feed ? await ask(feed) : answer;
    if (hasRows(rows)) kept.current = { ...rows, view, isInput };
    return { ...answer, view };
  }
  const { data, error, loading, reload } = useLoad(load, [JSON.stringify(draft), view, allRows, span], SETTLE_MS);
  useEffect(() => () => void post("pipelines/cancel", { editor }).catch(() => {}), [editor]);
  // A stale request that reached the server late has stopped this one.
  useEffect(() => {
    if (data?.isCancelled) reload();
  }, [data, reload]);

  const answer = data?.view === view ? data : undefined;
  return { answer, shown: kept.current?.view === view ? kept.current : undefined, error, loading, reload, onView };
}
