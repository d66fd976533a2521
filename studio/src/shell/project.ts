import { File, FileInput, ListTree, type LucideIcon, ShieldCheck, Table2, Workflow } from "lucide-react";
import { type ApiError, get } from "../api";
import { href } from "../router";
import { createStore } from "../store";

export type Kind = "pipeline" | "workflow" | "model" | "export" | "data" | "text";

export interface ProjectFile {
  path: string;
  kind: Kind;
  size: number;
  modified: number;
  /** Of data, if it can be told. */
  format?: string;
}

export interface Project {
  /** Empty until it has loaded. */
  name: string;
  model: string;
  files: ProjectFile[];
  is_cut_short?: boolean;
  error?: ApiError;
}

export const KINDS: Record<Kind, { label: string; icon: LucideIcon }> = {
  pipeline: { label: "Pipelines", icon: Workflow },
  workflow: { label: "Workflows", icon: ListTree },
  model: { label: "Quality models", icon: ShieldCheck },
  export: { label: "DataStage exports", icon: FileInput },
  data: { label: "Data", icon: Table2 },
  text: { label: "Other files", icon: File },
};

const project = createStore<Project>({ name: "", model: "", files: [] });

export const useProject = project.useValue;

export async function refreshProject() {
  const next = await get<Project>("files/list").catch((error: ApiError) => ({ ...project.get(), error }));
  if (JSON.stringify(next) !== JSON.stringify(project.get())) project.set(next);
}

export const linkTo = ({ path, kind }: Pick<ProjectFile, "path" | "kind">) =>
  href(kind === "export" ? "migration" : kind === "data" ? "data" : "file", { path });

export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const folderOf = (path: string) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
