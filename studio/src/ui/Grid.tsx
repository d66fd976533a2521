// biome-ignore-all lint/a11y: ARIA's grid pattern. The grid has the focus and the keys, and names its active cell.
import { useVirtualizer } from "@tanstack/react-virtual";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useLayoutEffect, useRef, useState } from "react";
import { formatCount } from "./format";
import { type Cell, type LoadRows, type Row, usePagedRows } from "./gridRows";

export type { Cell, LoadRows, Row };

export interface GridColumn {
  name: string;
  type?: string;
  width?: number;
  marked?: boolean;
  render?: (value: Cell, row: Row) => ReactNode;
}

interface GridProps {
  label: string;
  columns: GridColumn[];
  /** Either all the rows, or `count` and a memoised `load`. */
  rows?: readonly Row[];
  count?: number;
  load?: LoadRows;
  /** For rows that hold only some of the columns: where they start, and who hears which are in view. */
  firstColumn?: number;
  onView?: (first: number, last: number) => void;
  /** By a click or Enter. */
  onOpen?: (row: Row, index: number) => void;
  onColumn?: (name: string) => void;
  isSelected?: (row: Row, index: number) => boolean;
}

const ROW = 28;
const HEAD = 44;
const CHARACTER = 7.3;
// Browsers limit an element's height. Past this, a pixel of scrolling stands for more than a pixel of rows.
const TALLEST = 15_000_000;
const NUMERIC = /^((tiny|small|big)?int|float|double|decimal)/;

/** Fills its parent, which needs a height. */
export function Grid({
  label,
  columns,
  rows,
  count = rows?.length ?? 0,
  load,
  firstColumn = 0,
  onView,
  onOpen,
  onColumn,
  isSelected,
}: GridProps) {
  const scroller = useRef<HTMLDivElement>(null as never);
  const id = useId();
  const [height, setHeight] = useState(0);
  const [scrollTop, setScrollTop] = useState(0);
  const [active, setActive] = useState({ row: 0, column: 0 });

  const full = HEAD + count * ROW;
  const scale = full > TALLEST ? (full - height) / (TALLEST - height) : 1;
  const top = Math.max(0, Math.min(scrollTop * scale, full - height));
  const first = Math.floor(top / ROW);
  const visible = Array.from({ length: Math.min(Math.ceil(height / ROW), count - first) }, (_, at) => first + at);
  const paged = usePagedRows(load, first, Math.min(first + visible.length + 50, count) - 1);
  const rowAt = (index: number): Row | undefined => (rows ? rows[index] : paged.at(index));

  // A column keeps its width while its values are not loaded, or the others would shift.
  const fitted = useRef(new Map<string, number>()).current;
  const sample = rowAt(0) ? Array.from({ length: 50 }, (_, at) => rowAt(at) ?? []) : [];
  const widths = columns.map((column, at) => {
    const key = `${at} ${column.name}`;
    const values = sample.map((row) => row[at - firstColumn]);
    if (values[0] !== undefined) fitted.set(key, fittingWidth(column, values));
    return column.width ?? fitted.get(key) ?? fittingWidth(column, []);
  });
  const gutter = Math.ceil(formatCount(count).length * CHARACTER) + 24;
  const across = useVirtualizer({
    horizontal: true,
    count: columns.length,
    getScrollElement: () => scroller.current,
    estimateSize: (at) => widths[at],
    paddingStart: gutter,
    scrollPaddingStart: gutter,
    overscan: 3,
  });
  // biome-ignore lint/correctness/useExhaustiveDependencies: the virtualiser keeps sizes until it is told
  useLayoutEffect(() => across.measure(), [widths.join()]);

  useEffect(() => {
    if (across.range) onView?.(across.range.startIndex, across.range.endIndex);
  });

  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => setHeight(entry.target.clientHeight));
    observer.observe(scroller.current);
    return () => observer.disconnect();
  }, []);

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget) return;
    const current = rowAt(active.row);
    if (event.key === "Enter" && current) onOpen?.(current, active.row);
    if (event.key === "c" && (event.ctrlKey || event.metaKey) && getSelection()?.isCollapsed)
      navigator.clipboard.writeText(String(current?.[active.column - firstColumn] ?? ""));
    const page = Math.floor((height - HEAD) / ROW);
    const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -count, End: count }[event.key] ?? 0;
    const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
    if (!down && !right) return;
    event.preventDefault();
    const row = clamp(active.row + down, 0, count - 1);
    const column = clamp(active.column + right, 0, columns.length - 1);
    setActive({ row, column });
    if (right) across.scrollToIndex(column);
    scroller.current.scrollTop = clamp(top, HEAD + (row + 1) * ROW - height, row * ROW) / scale;
  }

  const shown = across.getVirtualItems().map(({ index, start, size }) => {
    const column = columns[index];
    const className = `grid-cell ${NUMERIC.test(column.type ?? "") ? "number" : ""} ${column.marked ? "marked" : ""}`;
    return { index, column, className, style: { left: start, width: size } };
  });

  function drawRow(at: number) {
    const row = rowAt(at);
    return (
      <div
        key={at}
        role="row"
        aria-rowindex={at + 2}
        aria-selected={row && isSelected?.(row, at)}
        className="grid-row"
        style={{ top: Math.round(HEAD + at * ROW - top), cursor: onOpen && "pointer" }}
        onClick={() => row && onOpen?.(row, at)}
      >
        <div className="grid-number" style={{ width: gutter }}>
          {formatCount(at + 1)}
        </div>
        {shown.map(({ index, column, className, style }) => {
          const isActive = at === active.row && index === active.column;
          const value = row?.[index - firstColumn];
          return (
            <div
              key={index}
              id={isActive ? id : undefined}
              role="gridcell"
              aria-colindex={index + 1}
              className={`${className} ${isActive ? "active" : ""}`}
              style={style}
              title={String(value ?? "").slice(0, 2000)}
              onMouseDown={() => setActive({ row: at, column: index })}
            >
              {row && !(onView && value === undefined) ? (
                (column.render ?? drawValue)(value ?? null, row)
              ) : (
                <span className="grid-pending" />
              )}
            </div>
          );
        })}
      </div>
    );
  }

  return (
    <div
      ref={scroller}
      className="grid"
      role="grid"
      tabIndex={0}
      aria-label={label}
      aria-rowcount={count + 1}
      aria-colcount={columns.length}
      aria-activedescendant={id}
      onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      onKeyDown={onKeyDown}
    >
      <div
        style={{ height: Math.min(full, TALLEST), minHeight: "100%", width: across.getTotalSize(), minWidth: "100%" }}
      >
        <div className="grid-view" style={{ height }}>
          <div role="row" aria-rowindex={1} className="grid-row grid-head">
            <div className="grid-number" style={{ width: gutter }} />
            {shown.map(({ index, column, className, style }) => (
              <div
                key={index}
                role="columnheader"
                aria-colindex={index + 1}
                className={className}
                style={{ ...style, cursor: onColumn && "pointer" }}
                title={`${column.name} ${column.type ?? ""}`}
                onClick={() => onColumn?.(column.name)}
              >
                {column.name}
                <small className="clip">{column.type}</small>
              </div>
            ))}
          </div>
          {paged.error || !count ? <p className="grid-note">{paged.error || "No rows."}</p> : visible.map(drawRow)}
        </div>
      </div>
    </div>
  );
}

const clamp = (value: number, low: number, high: number) => Math.max(low, Math.min(value, high));

function drawValue(value: Cell): ReactNode {
  return value == null ? (
    <span className="grid-null">null</span>
  ) : (
    String(value)
      .slice(0, 500)
      .replace(/\r\n?|\n/g, "↵")
  );
}

function fittingWidth({ name, type = "" }: GridColumn, values: Cell[]): number {
  const longest = Math.max(name.length, type.length, ...values.map((value) => String(value ?? "").length));
  return clamp(Math.ceil(longest * CHARACTER) + 26, 76, 360);
}
