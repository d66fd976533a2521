// biome-ignore-all lint/suspicious/noArrayIndexKey: a result's lists keep their order, and names in them may repeat
import { type ReactNode, useState } from "react";
import { linkTo, useProject } from "../shell/project";
import { Badge, Button, formatCount, formatSeconds, Grid, plural, Status } from "../ui";
import type { Output, RuleResult, TaskResult } from "./store";

const SEVERITIES: Record<string, string> = { pass: "passed", warn: "warning", fail: "failed" };
const MOST_TASKS = 300;

export function Section({ title, count, children }: { title: string; count: number; children: ReactNode }) {
  if (!count) return null;
  return (
    <section className="stack" aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

function Table({ children }: { children: ReactNode }) {
  return (
    <table className="table">
      <tbody>{children}</tbody>
    </table>
  );
}

export function Rules({ rules: written }: { rules: RuleResult[] }) {
  const rules = written.toSorted((a, b) => Number(a.severity === "pass") - Number(b.severity === "pass"));
  const first = rules.findIndex((rule) => rule.sample_rows?.length);
  return (
    <Section title="Rules" count={rules.length}>
      <Table>
        {rules.map((rule, at) => (
          <Rule key={at} rule={rule} startsOpen={at === first} />
        ))}
      </Table>
    </Section>
  );
}

function Rule({ rule, startsOpen }: { rule: RuleResult; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const rows = rule.sample_rows ?? [];
  const names = Object.keys(rows[0] ?? {});
  return (
    <>
      <tr>
        <td className="tight">
          <Status status={SEVERITIES[rule.severity] ?? rule.severity} />
        </td>
        <td className="mono">{rule.code || rule.rule_type}</td>
        <td className="muted">{rule.message}</td>
        <td className="number">{rule.failed_count > 0 && `${formatCount(rule.failed_count)} failing`}</td>
        <td className="tight">
          {rows.length > 0 && (
            <Button variant="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              {isOpen ? "Hide" : "Show"} {plural(rows.length, "row")}
            </Button>
          )}
        </td>
      </tr>
      {isOpen && (
        <tr className="run-sample">
          <td colSpan={5}>
            <div className="frame" style={{ height: 58 + 28 * Math.min(rows.length, 8) }}>
              <Grid
                label={`Rows that fail ${rule.code}`}
                columns={names.map((name) => ({ name }))}
                rows={rows.map((row) => names.map((name) => row[name]))}
              />
            </div>
          </td>
        </tr>
      )}
    </>
  );
}

export function Outputs({ outputs }: { outputs: Output[] }) {
  const { files } = useProject();
  return (
    <Section title="Outputs" count={outputs.length}>
      <Table>
        {outputs.map(({ role, format, path, mode, rows_written }, at) => {
          const file = files.find((each) => each.path === path.replace(/^\.\/|\/$/g, ""));
          return (
            <tr key={at}>
              <td className="tight">
                <Badge>{role.replace("_", " ")}</Badge>
              </td>
              <td className="mono">{file ? <a href={linkTo(file)}>{path}</a> : path}</td>
              <td className="muted">{[format, mode].filter(Boolean).join(" · ")}</td>
              <td className="number">{plural(rows_written, "row")}</td>
            </tr>
          );
        })}
      </Table>
    </Section>
  );
}

export function Steps({ steps }: { steps: { step: string; seconds: number }[] }) {
  const longest = Math.max(...steps.map((each) => each.seconds), 0.001);
  return (
    <Section title="Time by step" count={steps.length}>
      <Table>
        {steps.map(({ step, seconds }) => (
          <tr key={step}>
            <td>{step}</td>
            <td width="55%">
              <div className="run-bar" style={{ width: `${(100 * seconds) / longest}%` }} />
            </td>
            <td className="number">{formatSeconds(seconds)}</td>
          </tr>
        ))}
      </Table>
    </Section>
  );
}

export function Tasks({ tasks }: { tasks: TaskResult[] }) {
  return (
    <Section
      title={tasks.length > MOST_TASKS ? `The last ${MOST_TASKS} of ${plural(tasks.length, "task")}` : "Tasks"}
      count={tasks.length}
    >
      <Table>
        {tasks.slice(-MOST_TASKS).map(({ name, status, detail, attempts = 0, seconds }, at) => (
          <tr key={at}>
            <td className="tight">
              <Status status={status} />
            </td>
            <td>{name}</td>
            <td className="muted">{[detail, attempts > 1 && `${attempts} tries`].filter(Boolean).join(" · ")}</td>
            <td className="number">{seconds !== undefined && formatSeconds(seconds)}</td>
          </tr>
        ))}
      </Table>
    </Section>
  );
}
