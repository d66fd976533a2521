import { ChevronRight, House, Moon, PanelLeft, Plus, Search } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { href, useRoute } from "../router";
import { formatCount, IconButton } from "../ui";
import { pages } from "./areas";
import { isUnsaved, useDrafts } from "./documents";
import { useShortcut } from "./hooks";
import logo from "./logo.svg";
import { askForNewFile } from "./NewFile";
import { folderOf, KINDS, type Kind, linkTo, nameOf, type ProjectFile, useProject } from "./project";

const MOST_LISTED = 100;

export function Sidebar({ isNarrow, setNarrow }: { isNarrow: boolean; setNarrow: (isNarrow: boolean) => void }) {
  const { name, files, is_cut_short } = useProject();
  const { page } = useRoute();
  const [filter, setFilter] = useState("");
  const input = useRef<HTMLInputElement>(null);
  useShortcut("k", () => {
    flushSync(() => setNarrow(false));
    input.current?.select();
  });
  const words = filter.toLowerCase().split(/\s+/);
  const matching = files.filter(({ path }) => words.every((word) => path.toLowerCase().includes(word)));

  return (
    <nav className={`sidebar ${isNarrow ? "narrow" : ""}`} aria-label="Project">
      <div className="brand row">
        <img src={logo} alt="Levada" width={22} height={22} />
        <strong className="clip" title={name}>
          {name}
        </strong>
      </div>
      {[{ id: "", label: "Overview", icon: House }, ...pages].map(({ id, label, icon: Icon }) => (
        <a key={id} className="nav-item" href={href(id)} title={label} aria-current={page === id ? "page" : undefined}>
          <Icon />
          <span>{label}</span>
        </a>
      ))}
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the arrow keys move between the controls inside */}
      <div className="browser" onKeyDown={moveFocus}>
        <div className="finder row">
          <Search />
          <input
            ref={input}
            aria-label="Find a file"
            placeholder="Find a file"
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          />
          <IconButton icon={Plus} label="New file" onClick={() => askForNewFile("pipeline")} />
        </div>
        <div className="files">
          {(Object.keys(KINDS) as Kind[]).map((kind) => (
            <Group
              key={kind}
              kind={kind}
              isOpen={kind !== "text" || !!filter}
              files={matching.filter((file) => file.kind === kind)}
            />
          ))}
          {!matching.length && <p className="note">{filter ? "No file matches." : "No files yet."}</p>}
          {is_cut_short && <p className="note">There are more files than can be listed.</p>}
        </div>
      </div>
      <footer>
        <IconButton
          icon={PanelLeft}
          label={`${isNarrow ? "Show" : "Hide"} the files (Ctrl-B)`}
          onClick={() => setNarrow(!isNarrow)}
        />
        <ThemeButton />
      </footer>
    </nav>
  );
}

function moveFocus(event: KeyboardEvent<HTMLElement>) {
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>("input, details[open] a")];
  const at = stops.indexOf(event.target as HTMLElement);
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (event.key === "Enter" && at === 0) stops[1]?.click();
  if (!step) return;
  event.preventDefault();
  stops[at + step]?.focus();
}

function Group({ kind, files, isOpen }: { kind: Kind; files: ProjectFile[]; isOpen: boolean }) {
  const { query } = useRoute();
  const drafts = useDrafts();
  const { label, icon: Icon } = KINDS[kind];
  if (!files.length) return null;
  return (
    <details open={isOpen}>
      <summary className="row">
        <ChevronRight />
        <span className="grow">{label}</span>
        {formatCount(files.length)}
      </summary>
      {files.slice(0, MOST_LISTED).map((file) => (
        <a
          key={file.path}
          className="nav-item"
          href={linkTo(file)}
          title={file.path}
          aria-current={query.path === file.path ? "page" : undefined}
        >
          <Icon />
          <Name path={file.path} />
          {isUnsaved(drafts.get(file.path)) && <span className="unsaved" role="img" aria-label="unsaved" />}
        </a>
      ))}
      {files.length > MOST_LISTED && (
        <p className="note">Search to find {formatCount(files.length - MOST_LISTED)} more.</p>
      )}
    </details>
  );
}

/** Every converted job has the same file names, so there the folder comes first. */
function Name({ path }: { path: string }) {
  const parts = [nameOf(path), nameOf(folderOf(path))];
  const [main, other] = parts[1] && /^(pipeline|flow|workflow)\.\w+$/.test(parts[0]) ? parts.toReversed() : parts;
  return (
    <>
      <span className="clip">{main}</span>
      <small className="clip">{other}</small>
    </>
  );
}

function ThemeButton() {
  const [theme, setTheme] = useState(localStorage.getItem("theme") ?? "");
  useEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem("theme", theme);
  }, [theme]);
  const opposite = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark");
  return (
    <IconButton
      icon={Moon}
      label="Switch between light and dark"
      onClick={() => setTheme(theme === opposite() ? "" : opposite())}
    />
  );
}
