// biome-ignore-all lint/suspicious/noArrayIndexKey: two columns may share a name
import { useEffect, useRef } from "react";
import { formatCount } from "../ui";
import type { Column } from "../ui/form";

export interface ColumnProfile {
  name: string;
  type: string;
  nulls: number;
  distinct: number | null;
  min: string | null;
  max: string | null;
  mean: number | null;
  values: [value: string, count: number][];
}

export function Profile(props: {
  /** Without rows, only names and types are known. */
  columns: (Column & Partial<ColumnProfile>)[];
  rows?: number;
  marked?: string;
  onColumn: (name: string) => void;
  /** Hears the positions of the first and last columns in view. */
  onView?: (first: number, last: number) => void;
}) {
  const { columns, rows = 0, marked, onColumn, onView } = props;
  const scroller = useRef<HTMLDivElement>(null as never);
  function tellView() {
    const { scrollTop, clientHeight, scrollHeight } = scroller.current;
    const at = (pixels: number) => Math.min(Math.floor((pixels / scrollHeight) * columns.length), columns.length - 1);
    if (scrollHeight) onView?.(at(scrollTop), at(scrollTop + clientHeight));
  }
  useEffect(tellView);
  return (
    <div className="profile" ref={scroller} onScroll={tellView}>
      <table className="table">
        <thead>
          <tr>
            <th>Column</th>
            <th>Type</th>
            <th>Filled</th>
            <th className="number">Nulls</th>
            <th className="number">Distinct</th>
            <th>Least</th>
            <th>Greatest</th>
            <th className="number">Mean</th>
            <th>Most frequent</th>
          </tr>
        </thead>
        <tbody>
          {columns.map((column, at) => (
            <tr key={at} className={column.name === marked ? "marked" : ""}>
              <td>
                <button
                  type="button"
                  title="Show its lineage"
                  aria-pressed={column.name === marked}
                  onClick={() => onColumn(column.name)}
                >
                  {column.name}
                </button>
              </td>
              <td className="mono muted">{column.type}</td>
              <td>
                <span className="filled" title={`${formatCount(rows - (column.nulls ?? 0))} of ${formatCount(rows)}`}>
                  <span style={{ width: `${rows ? 100 * (1 - (column.nulls ?? rows) / rows) : 0}%` }} />
                </span>
              </td>
              <td className="number">{formatCount(column.nulls)}</td>
              <td className="number">{formatCount(column.distinct)}</td>
              <td className="mono" title={column.min ?? ""}>
                {column.min}
              </td>
              <td className="mono" title={column.max ?? ""}>
                {column.max}
              </td>
              <td className="number">{column.mean?.toLocaleString("en-US", { maximumFractionDigits: 3 })}</td>
              <td className="mono">
                {column.values
                  ?.slice(0, 3)
                  .map(([value, count]) => `${value} ×${formatCount(count)}`)
                  .join(", ")}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
