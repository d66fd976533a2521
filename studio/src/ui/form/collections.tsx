// biome-ignore-all lint/suspicious/noArrayIndexKey: a row is its position, so that the blank one keeps the focus as it is filled
/** The controls for lists and mappings, each with a blank row at its end. */
import { ArrowUp, ChevronDown, Plus, X } from "lucide-react";
import { type KeyboardEvent, useState } from "react";
import { Button, IconButton } from "../basics";
import { formatCount } from "../format";
import { isNested, type Shape, useScope } from "./definitions";
import { insertAt, removeAt, renameKey, reorder, setAt, typedAt } from "./edits";
import { Control } from "./Form";
import { type ControlProps, NameInput, useSuggestions } from "./scalars";
import { isMapping, type Value } from "./syntax";

/** Enter goes on to the next box, which at the end is the blank one. */
function onward(event: KeyboardEvent<HTMLElement>) {
  const boxes = [...event.currentTarget.querySelectorAll("input")];
  if (event.key === "Enter" && event.target instanceof HTMLInputElement)
    boxes[boxes.indexOf(event.target) + 1]?.focus();
}

const MOST_ROWS = 20;

/** A long list opens with only its first rows, since each may be an editor. Rows that are added to it show too. */
function useFolding(count: number) {
  const [end, setEnd] = useState(count > 2 * MOST_ROWS ? count : 0);
  if (end > count) setEnd(count);
  return {
    isFolded: (at: number) => at >= MOST_ROWS && at < end,
    unfolder: (at: number) =>
      at === MOST_ROWS && (
        <Button key={at} variant="quiet" className="form-more" icon={ChevronDown} onClick={() => setEnd(0)}>
          {formatCount(end - MOST_ROWS)} more
        </Button>
      ),
  };
}

export function ListControl({ of, pointer, label, value, set, clear }: ControlProps & { of: Shape }) {
  const { edit, definitions } = useScope();
  const isList = Array.isArray(value);
  const items = isList ? value : value == null ? [] : [value];
  const append = (item: Value) =>
    edit((text) => insertAt(text, pointer, items.length, item), JSON.stringify([...pointer, items.length]));
  const isPath = of.kind === "path";
  const rows: (Value | undefined)[] = isNested(of) || (isPath && items.length) ? items : [...items, undefined];
  const isChips = of.kind === "text";
  const { isFolded, unfolder } = useFolding(items.length);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears the boxes inside
    <div className={isChips ? "form-chips" : "form-rows"} onKeyDown={onward}>
      {rows.map((item, at) => {
        if (isFolded(at)) return unfolder(at);
        const place = isList || at ? [...pointer, at] : pointer;
        const remove = () => (items.length > 1 ? edit((text) => removeAt(text, place)) : clear());
        const change = (next: Value) =>
          item !== undefined ? edit(typedAt(place, next), JSON.stringify(place)) : isPath ? set(next) : append(next);
        const raise = () =>
          edit((text) =>
            reorder(
              text,
              pointer,
              items.map((_, old) => (old === at ? at - 1 : old === at - 1 ? at : old)),
            ),
          );
        return (
          <div key={at} className={`form-row ${item === undefined ? "blank" : ""}`}>
            <Control
              shape={of}
              pointer={place}
              label={at ? `${label} ${at + 1}` : label}
              value={item}
              set={change}
              clear={remove}
              placeholder={item === undefined && !isPath ? "Add…" : undefined}
            />
            {at > 0 && item !== undefined && !isChips && (
              <IconButton icon={ArrowUp} label="Move up" tabIndex={isNested(of) ? 0 : -1} onClick={raise} />
            )}
            {item !== undefined && (isList || !isPath) && (
              <IconButton
                icon={X}
                label={`Remove ${label} ${at + 1}`}
                tabIndex={isNested(of) ? 0 : -1}
                onClick={remove}
              />
            )}
            {isPath && at === items.length - 1 && (
              <IconButton icon={Plus} label="Add another path" onClick={() => append("")} />
            )}
          </div>
        );
      })}
      {of.kind === "part" && (
        <select
          aria-label={`Add to ${label}`}
          value=""
          onChange={({ target }) => append({ [definitions.families[of.family].tag]: target.value })}
        >
          <option value="">Add a {of.family}…</option>
          {Object.keys(definitions.families[of.family].members)
            .sort()
            .map((each) => (
              <option key={each}>{each}</option>
            ))}
        </select>
      )}
      {of.kind === "spec" && (
        <Button icon={Plus} onClick={() => append({})}>
          Add
        </Button>
      )}
    </div>
  );
}

export function MapControl({ of, pointer, label, value, clear }: ControlProps & { of: Shape }) {
  const { edit } = useScope();
  const options = useSuggestions(pointer, true);
  const entries = Object.entries(isMapping(value) ? value : {});
  const { isFolded, unfolder } = useFolding(entries.length);
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: it hears the boxes inside
    <div className="form-rows" onKeyDown={onward}>
      {[...entries, undefined].map((entry, at) => {
        if (isFolded(at)) return unfolder(at);
        const place = [...pointer, entry?.[0] ?? ""];
        const remove = () => (entries.length > 1 ? edit((text) => removeAt(text, place)) : clear());
        const commit = (name: string) => {
          if (entry) name ? edit((text) => renameKey(text, place, name)) : remove();
          else if (name && !entries.some(([key]) => key === name))
            edit((text) => setAt(text, [...pointer, name], isNested(of) ? {} : ""));
        };
        const set = (next: Value) => entry && edit(typedAt(place, next), JSON.stringify(place));
        return (
          <div
            key={at}
            className={`form-row pair ${entry ? "" : "blank"} ${isNested(of) || of.kind === "either" ? "tall" : ""}`}
          >
            <NameInput
              name={entry?.[0] ?? ""}
              label={`${label} name ${at + 1}`}
              placeholder="Name…"
              options={options}
              commit={commit}
            />
            {(entry || !(isNested(of) || of.kind === "either")) && (
              <Control
                shape={of}
                pointer={place}
                label={`${label} value ${at + 1}`}
                value={entry?.[1]}
                set={set}
                clear={() => {}}
                placeholder={of.kind === "sql" ? "Expression" : "Value"}
              />
            )}
            {entry && <IconButton icon={X} label={`Remove ${entry[0]}`} tabIndex={-1} onClick={remove} />}
          </div>
        );
      })}
    </div>
  );
}
