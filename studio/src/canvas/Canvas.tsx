import {
  Background,
  ControlButton,
  Controls,
  type Edge,
  MiniMap,
  type Node,
  ReactFlow,
  type XYPosition,
} from "@xyflow/react";
import { Network } from "lucide-react";
import { type DragEvent, type KeyboardEvent, useMemo, useState } from "react";
import type { Finding } from "../ui/form";
import { arranged, drawnLinks, sizeOf } from "./arranging";
import { useFraming } from "./framing";
import { type Graph, idOf, isMain, type Link, type Part, type Port } from "./graph";
import { summaryOf, titleOf } from "./looks";
import { DRAGGED, type Offer } from "./Palette";
import { type Face, PartNode } from "./PartNode";
import { useStableHandler, useStableItems } from "./stable";

interface CanvasProps {
  graph: Graph;
  selected?: Part;
  problems: Map<string, Finding[]>;
  traced?: Map<string, string[]>;
  isEditable: boolean;
  sideOf: (part: Part) => string | undefined;
  onSelect: (part?: Part) => void;
  onAdd: (offer: Offer, after?: Part, within?: Link) => void;
  onConnect: (from: Port, to: Part, side?: string) => void;
  /** A link was drawn to nothing. */
  onBranch: (from: Port) => void;
  onRemove: (what: Part | Link) => void;
}

const NODE_TYPES = { part: PartNode };
// React Flow puts ids into selectors as they are.
const keyOf = encodeURIComponent;
const idUnder = (target: EventTarget | null) =>
  target instanceof Element
    ? target.closest(".react-flow__node, .react-flow__edge")?.getAttribute("data-id")
    : undefined;

export function Canvas({ graph, selected, problems, traced, isEditable, sideOf, ...on }: CanvasProps) {
  const { parts } = graph;
  const links = useMemo(() => drawnLinks(graph), [graph]);
  const byId = useMemo(() => new Map(parts.map((each) => [keyOf(each.id), each])), [parts]);
  const [dropTarget, setDropTarget] = useState<string | null>();
  const [chosenEdge, setChosenEdge] = useState("");
  const sizes = parts.map(sizeOf);
  const ends = links.map((each) => ({ source: idOf(each.from.part), target: idOf(each.to) }));
  const shape = JSON.stringify([sizes, ends]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: only the shape moves the nodes
  const places = useMemo(() => arranged(sizes, ends), [shape]);
  const [dragged, setDragged] = useState({ shape, places: new Map<string, XYPosition>() });
  const placeOf = (id: string) =>
    (dragged.shape === shape && dragged.places.get(keyOf(id))) || places.get(id) || { x: 0, y: 0 };
  const { frame, isFarTooLarge } = useFraming(
    sizes.map((each) => ({ ...each, ...placeOf(each.id) })),
    shape,
    selected?.id,
  );

  const fedFromLeft = new Set(
    ends
      .filter(({ source, target }, at) => links[at].slot && !isMain(links[at]) && placeOf(source).x < placeOf(target).x)
      .map((each) => each.target),
  );
  const nodes = parts.map((part): Node<Face> => {
    const worst = problems.get(part.id)?.[0];
    const { id, role, kind, purpose, sets } = part;
    const data: Face = {
      ...{ role, kind, purpose, sets, title: titleOf(part), summary: summaryOf(part), side: sideOf(part) },
      isSideLeft: fedFromLeft.has(id),
      hasResult: role !== "rule" && role !== "output",
      severity: worst?.severity,
      problem: worst?.message,
      traced: traced?.get(id)?.join(", "),
      isDimmed: !!traced && !traced.has(id),
      isTarget: dropTarget === keyOf(id),
    };
    const { id: _, ...size } = sizeOf(part);
    return {
      id: keyOf(id),
      type: "part",
      data,
      position: placeOf(id),
      selected: id === selected?.id,
      ariaLabel: `${data.title} ${role}`,
      measured: size,
      ...size,
    };
  });
  const edges = links.map((link, at): Edge => {
    const { source, target } = ends[at];
    const id = keyOf(`${at}:${source}${target}`);
    const side = sideOf(byId.get(keyOf(target)) as Part);
    const isTraced = traced?.has(source) && traced.has(target);
    return {
      ...{ id, source: keyOf(source), target: keyOf(target) },
      sourceHandle: link.from.set ? `set:${keyOf(link.from.set)}` : "result",
      targetHandle: side && link.slot?.[0] === side ? side : "from",
      selected: id === chosenEdge,
      className: [!isMain(link) && "aside", traced && (isTraced ? "traced" : "dimmed"), dropTarget === id && "traced"]
        .filter(Boolean)
        .join(" "),
      interactionWidth: 28,
    };
  });
  const linkOf = (id?: string | null) => links[edges.findIndex((each) => each.id === id)] as Link | undefined;
  const portOf = (id: string, handle?: string | null): Port => ({
    part: (byId.get(id) as Part).pointer,
    set: handle?.startsWith("set:") ? decodeURIComponent(handle.slice(4)) : undefined,
  });

  function hover(event: DragEvent) {
    if (!isEditable || !event.dataTransfer.types.includes(DRAGGED)) return;
    event.preventDefault();
    setDropTarget(idUnder(event.target));
  }
  function drop(event: DragEvent) {
    const offer = event.dataTransfer.getData(DRAGGED);
    const [id, link] = [idUnder(event.target), linkOf(idUnder(event.target))];
    setDropTarget(undefined);
    if (offer) on.onAdd(JSON.parse(offer), byId.get(id ?? ""), link?.slot && link);
  }
  function press(event: KeyboardEvent<HTMLElement>) {
    const step = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1 }[event.key];
    const doomed = linkOf(chosenEdge) ?? selected;
    if (step) on.onSelect(parts[(selected ? parts.indexOf(selected) : -1) + step] ?? selected);
    else if (event.key === "Escape") on.onSelect(undefined);
    else if ((event.key === "Delete" || event.key === "Backspace") && doomed && isEditable) on.onRemove(doomed);
    else return;
    event.stopPropagation();
    setChosenEdge("");
    event.currentTarget.focus();
  }

  return (
    <div
      className="canvas"
      role="application"
      aria-label="Canvas"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys walk its parts
      tabIndex={0}
      onKeyDownCapture={press}
      onDragOver={hover}
      onDragLeave={() => setDropTarget(undefined)}
      onDrop={drop}
    >
      <ReactFlow
        nodes={useStableItems(nodes)}
        edges={useStableItems(edges)}
        nodeTypes={NODE_TYPES}
        nodesConnectable={isEditable}
        nodesFocusable={false}
        edgesFocusable={false}
        deleteKeyCode={null}
        connectionRadius={28}
        minZoom={0.05}
        maxZoom={1.5}
        panOnScroll
        onNodeClick={useStableHandler((_, node) => {
          setChosenEdge("");
          on.onSelect(byId.get(node.id));
        })}
        onEdgeClick={useStableHandler((_, edge) => setChosenEdge(edge.id))}
        onPaneClick={() => {
          setChosenEdge("");
          on.onSelect(undefined);
        }}
        onNodeDrag={(_, node) =>
          setDragged({
            shape,
            places: new Map(dragged.shape === shape ? dragged.places : []).set(node.id, node.position),
          })
        }
        onConnect={({ source, sourceHandle, target, targetHandle }) =>
          on.onConnect(
            portOf(source, sourceHandle),
            byId.get(target) as Part,
            targetHandle === "from" ? undefined : (targetHandle ?? undefined),
          )
        }
        onConnectEnd={(event, { isValid, fromHandle }) => {
          if (isValid || fromHandle?.type !== "source") return;
          const from = portOf(fromHandle.nodeId, fromHandle.id);
          const part = byId.get(idUnder(event.target) ?? "");
          if (!part) return on.onBranch(from);
          // Anywhere on a node will do: on its second input if that is open, or else on its first.
          const side = sideOf(part);
          if (part.pointer !== from.part && part.role !== "source" && !part.purpose)
            on.onConnect(from, part, side && !part.value[side] ? side : undefined);
        }}
      >
        <Background gap={20} />
        <Controls showInteractive={false} fitViewOptions={{ maxZoom: 1 }}>
          <ControlButton
            title="Tidy the layout"
            aria-label="Tidy the layout"
            onClick={() => {
              setDragged({ shape, places: new Map() });
              frame();
            }}
          >
            <Network style={{ fill: "none" }} />
          </ControlButton>
        </Controls>
        {isFarTooLarge && (
          <MiniMap
            pannable
            nodeColor="var(--border-strong)"
            maskColor="var(--hover)"
            style={{ width: 84, height: 96 }}
          />
        )}
      </ReactFlow>
    </div>
  );
}
