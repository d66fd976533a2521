import { Search } from "lucide-react";
import { useMemo, useState } from "react";
import { nameOf, type ProjectFile, useProject } from "../shell/project";
import { type Definitions, type Mapping, type Pointer, specOf } from "../ui/form";
import type { Role } from "./graph";
import { FAMILIES, iconOf, kindName } from "./looks";

export interface Offer {
  role: Exclude<Role, "include">;
  label: string;
  kind: string;
  help: string;
  value: Mapping;
  /** For a destination that has a place of its own. */
  place?: Pointer;
  isEveryday: boolean;
}

const MOST_FILES = 30;

export const DRAGGED = "application/x-levada-part";
const HEADINGS = { source: "Sources", step: "Steps", rule: "Rules", output: "Outputs" };
const EVERYDAY = {
  source: ["csv"],
  step: ["filter", "with_column", "cast", "drop_duplicates", "join", "group_by"],
  rule: ["not_null", "unique", "row_count"],
  output: ["parquet", "csv"],
};
const BESIDE_RULES: [string, Pointer, string][] = [
  ["Quarantine", ["validations", "outputs", "invalid"], "Receives the invalid rows, which some rule rejects."],
  ["Valid rows", ["validations", "outputs", "valid"], "Receives the rows that no rule rejects."],
  ["Report", ["validations", "report"], "Receives one row per rule."],
];

function offersOf(definitions: Definitions, files: ProjectFile[]): Offer[] {
  const members = (role: Offer["role"]) => {
    const { tag, members } = definitions.families[FAMILIES[role]];
    return [...new Set([...EVERYDAY[role], ...Object.keys(members).sort()])].map((kind): Offer => {
      const help = specOf(definitions, FAMILIES[role], kind)?.help ?? "";
      return {
        role,
        kind,
        help,
        label: kindName(kind),
        value: { [tag]: kind },
        isEveryday: EVERYDAY[role].includes(kind),
      };
    });
  };
  const data = files.flatMap(({ path, format: kind }) =>
    kind && !nameOf(path).startsWith("part-")
      ? { kind, label: nameOf(path).includes(".") ? nameOf(path) : path, help: path, value: { format: kind, path } }
      : [],
  );
  const beside = BESIDE_RULES.map(([label, place, help], at): Offer => {
    const value = { format: "parquet", path: `out/${place.at(-1)}` };
    return { role: "output", kind: "parquet", label, place, help, value, isEveryday: !at };
  });
  return [
    ...data.map((each, at): Offer => ({ ...each, role: "source", isEveryday: at < 2 })),
    ...(["source", "step", "rule", "output"] as const).flatMap(members),
    ...beside,
  ];
}

/** Lower is better. A role's name counts as a word, so that "parquet output" finds the one. */
function distance(offer: Offer, sought: string): number {
  const label = offer.label.toLowerCase();
  const words = sought.split(/\s+/);
  const holds = (text: string) => words.every((word) => text.includes(word));
  const named = `${label} ${HEADINGS[offer.role].toLowerCase()} ${{ source: "read", output: "write", step: "", rule: "" }[offer.role]}`;
  return [label === sought, label.startsWith(sought), holds(named), holds(offer.help.toLowerCase())].indexOf(true);
}

export function Palette({ definitions, onAdd }: { definitions: Definitions; onAdd: (offer: Offer) => void }) {
  const { files } = useProject();
  const offers = useMemo(() => offersOf(definitions, files), [definitions, files]);
  const [typed, setTyped] = useState("");
  const [opened, setOpened] = useState("");
  const [active, setActive] = useState(0);
  const sought = typed.trim().toLowerCase().replaceAll("_", " ");
  const found = offers
    .filter((each) => sought && distance(each, sought) >= 0)
    .sort((a, b) => distance(a, sought) - distance(b, sought))
    .slice(0, 60);

  function add(offer?: Offer) {
    if (!offer) return;
    setTyped("");
    onAdd(offer);
  }
  const item = (offer: Offer, at: number) => {
    const Icon = iconOf(offer.role, offer.kind, offer.place && offer.label.toLowerCase());
    return (
      <button
        key={`${offer.role} ${offer.label} ${offer.help}`}
        type="button"
        className={`palette-item role-${offer.role} ${sought && at === active ? "active" : ""}`}
        aria-label={`Add ${offer.label} ${offer.role}`}
        title={offer.help}
        draggable
        onDragStart={(event) => event.dataTransfer.setData(DRAGGED, JSON.stringify(offer))}
        onClick={() => add(offer)}
      >
        <Icon />
        <span className="clip grow">{offer.label}</span>
        {sought && <small>{offer.role}</small>}
      </button>
    );
  };
  return (
    <aside className="palette" aria-label="Palette">
      <label className="palette-search">
        <Search />
        <input
          aria-label="Search the palette"
          placeholder="Add…"
          value={typed}
          onChange={(event) => {
            setTyped(event.target.value);
            setActive(0);
          }}
          onKeyDown={(event) => {
            const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
            if (step) setActive(Math.max(0, Math.min(active + step, found.length - 1)));
            if (event.key === "Enter") add(found[active]);
            if (event.key === "Escape") setTyped("");
            if (step || event.key === "Enter") event.preventDefault();
          }}
        />
        <kbd>/</kbd>
      </label>
      <div className="palette-list">
        {sought && (found.length ? found.map(item) : <p className="muted">Nothing matches.</p>)}
        {!sought &&
          Object.entries(HEADINGS).map(([role, heading]) => {
            // A search reaches the other files.
            const own = offers.filter(
              (each, at) => each.role === role && (at < MOST_FILES || !each.value.path || each.place),
            );
            return (
              <section key={role}>
                <h3>
                  {heading}
                  <button
                    type="button"
                    aria-expanded={opened === role}
                    onClick={() => setOpened(opened === role ? "" : role)}
                  >
                    {opened === role ? "Fewer" : `All ${own.length}`}
                  </button>
                </h3>
                {own.filter((each) => each.isEveryday || opened === role).map(item)}
              </section>
            );
          })}
      </div>
    </aside>
  );
}
