import { CircleAlert, CircleCheck, Info, Plug, RefreshCw, Table2, TriangleAlert } from "lucide-react";
import { useState } from "react";
import { post } from "../api";
import type { Doc } from "../shell/areas";
import { Badge, Button, Empty, Failure, Grid, IconButton, Loading, plural, Spinner, Tabs } from "../ui";
import { type Column, type Finding, FixButton, NameInput } from "../ui/form";
import type { Draft } from "./analysis";
import { type Graph, idOf, isMain, type Part, partAt } from "./graph";
import { titleOf } from "./looks";
import { Profile } from "./Profile";
import { usePreview } from "./preview";

interface DataPaneProps {
  doc: Doc;
  draft: Draft;
  graph: Graph;
  part?: Part;
  problems: Finding[];
  /** As far as they are known without data. */
  columns: Column[];
  column?: string;
  onColumn: (name: string, set?: string) => void;
  onConnect: (sources: string[]) => void;
  onOpen: (problem: Finding) => void;
}

export function DataPane({
  doc,
  draft,
  graph,
  part,
  problems,
  columns,
  column,
  onColumn,
  onConnect,
  onOpen,
}: DataPaneProps) {
  const [tab, setTab] = useState<"rows" | "columns" | "problems">("rows");
  const [chosenSet, setChosenSet] = useState("");
  const dataSet = part?.sets.includes(chosenSet) ? chosenSet : undefined;
  // All rows are computed only for the text and part for which that was asked.
  const subject = JSON.stringify([draft, part?.id, dataSet]);
  const [wholly, setWholly] = useState("");
  const allRows = wholly === subject;
  const profile = tab === "columns";
  const feed = graph.links.find((each) => isMain(each) && idOf(each.to) === part?.id)?.from;
  const { answer, shown, error, loading, reload, onView } = usePreview(
    draft,
    part && { part: part.pointer, set: dataSet, kind: part.kind },
    feed,
    allRows,
    profile,
  );
  const waiting = answer?.waiting ?? {};
  const mistake = answer?.problems[0];
  const culprit = partAt(graph, mistake?.pointer);
  const unset = /^the param "(\w+)" has no value/.exec(mistake?.message ?? "")?.[1];

  function body() {
    if (tab === "problems") return <ProblemList graph={graph} problems={problems} onOpen={onOpen} />;
    if (!part)
      return (
        <Empty icon={Table2} title="No rows yet">
          Add a source to see its rows here.
        </Empty>
      );
    if (error) return <Failure error={error} retry={reload} />;
    if (profile && !shown && columns.length) return <Profile columns={columns} marked={column} onColumn={onColumn} />;
    if (Object.keys(waiting).length)
      return (
        <Empty
          title="This needs a connection"
          action={
            <Button variant="primary" icon={Plug} onClick={() => onConnect(Object.keys(waiting))}>
              Connect and preview
            </Button>
          }
        >
          The Studio reads {Object.values(waiting).join("; ")} only when you ask. It writes nothing.
        </Empty>
      );
    if (unset)
      return (
        <Empty
          title={`Give the param ${unset} a value`}
          action={
            <NameInput
              key={unset}
              name=""
              label={`Value of ${unset}`}
              placeholder="Value, then Enter"
              commit={(value) => doc.setParams({ ...doc.params, [unset]: value })}
            />
          }
        >
          It is used for previews and runs, and is not saved in the file.
        </Empty>
      );
    if (!shown)
      return mistake ? (
        <Empty title={culprit && culprit !== part ? `Mend ${titleOf(culprit)} first` : "No rows to show yet"}>
          <p>{mistake.message}</p>
          <p>{mistake.hint}</p>
        </Empty>
      ) : (
        <Loading label="Reading…" />
      );
    return (
      <>
        {mistake && (
          <div className={`banner tone-${shown.isInput ? "neutral" : "bad"}`}>
            <CircleAlert />
            <span className="clip grow" title={mistake.message}>
              {mistake.message}
            </span>
            <span className="muted">
              {shown.isInput ? "Showing the rows that it reads" : "Showing the last rows that worked"}
            </span>
          </div>
        )}
        {shown.notes.map((note) => (
          <div key={note} className="banner tone-info">
            <Info />
            {note}
          </div>
        ))}
        <div className={`fill ${mistake && !shown.isInput ? "stale" : ""}`}>
          {shown.profile ? (
            <Profile
              columns={shown.columns.map(
                ([name, type], at) => shown.profile?.[at - shown.firstColumn] ?? { name, type },
              )}
              onView={onView}
              rows={shown.count}
              marked={column}
              onColumn={(name) => onColumn(name, dataSet)}
            />
          ) : shown.areFailures && !shown.count ? (
            <Empty icon={CircleCheck} title={`No row ${shown.isSample ? "of the sample " : ""}breaks this rule`} />
          ) : (
            <Grid
              label="Rows"
              columns={shown.columns.map(([name, type]) => ({ name, type, marked: name === column }))}
              rows={shown.rows}
              firstColumn={shown.firstColumn}
              onView={onView}
              onColumn={(name) => onColumn(name, dataSet)}
            />
          )}
        </div>
      </>
    );
  }

  const counted = shown && plural(shown.count, shown.areFailures ? "failing row" : "row");
  return (
    <section className="fill data-pane" aria-label="Data" aria-busy={loading}>
      <div className="toolbar">
        <Tabs
          label="Data"
          value={tab}
          onChange={setTab}
          tabs={[
            { id: "rows", label: "Rows" },
            { id: "columns", label: "Columns" },
            { id: "problems", label: "Problems", count: problems.length },
          ]}
        />
        <span className="grow" />
        {part && tab !== "problems" && (
          <>
            {loading && (
              <span className="loading row">
                <Spinner />
              </span>
            )}
            <span className="muted clip" role="status">
              {[
                titleOf(part),
                counted,
                shown && !profile && shown.count > shown.rows.length && `first ${shown.rows.length} shown`,
              ]
                .filter(Boolean)
                .join(" · ")}
            </span>
            {part.sets.length > 0 && (
              <select
                aria-label="Data set"
                value={dataSet ?? ""}
                onChange={(event) => setChosenSet(event.target.value)}
              >
                <option value="">result</option>
                {part.sets.map((each) => (
                  <option key={each}>{each}</option>
                ))}
              </select>
            )}
            {(shown?.isSample || answer?.isSample) && (
              <>
                <Badge
                  tone="warn"
                  title="Computed from the first rows of a large source. Counts and totals are not those of a run."
                >
                  Sample
                </Badge>
                <Button variant="quiet" onClick={() => setWholly(allRows ? "" : subject)}>
                  {allRows ? "Stop" : "Compute on all rows"}
                </Button>
              </>
            )}
            <IconButton
              icon={RefreshCw}
              label="Read the sources again"
              onClick={() => post("pipelines/forget").then(reload, reload)}
            />
          </>
        )}
      </div>
      {body()}
    </section>
  );
}

function ProblemList({ graph, problems, onOpen }: Pick<DataPaneProps, "graph" | "problems" | "onOpen">) {
  if (!problems.length) return <Empty icon={CircleCheck} title="No problems" />;
  return (
    <ul className="problem-list">
      {problems.map((problem) => {
        const part = partAt(graph, problem.pointer);
        return (
          <li key={JSON.stringify(problem)} className={`row tone-${problem.severity === "error" ? "bad" : "warn"}`}>
            <button type="button" className="row grow" onClick={() => onOpen(problem)}>
              {problem.severity === "error" ? <CircleAlert /> : <TriangleAlert />}
              <span className="grow">
                {problem.message} <span className="muted">{problem.hint}</span>
              </span>
              <span className="muted">
                {[part && titleOf(part), problem.elsewhere, problem.line && `line ${problem.line}`]
                  .filter(Boolean)
                  .join(" · ")}
              </span>
            </button>
            <FixButton problem={problem} />
          </li>
        );
      })}
    </ul>
  );
}
