import { useReactFlow, useViewportStore, type XYPosition } from "@xyflow/react";
import { useEffect, useEffectEvent, useRef } from "react";

const MARGIN = 24;
const LEGIBLE_ZOOM = 0.62;

type Box = XYPosition & { id: string; width: number; height: number };

/** Shows the whole graph while it stays legible, and otherwise keeps the selected part in view. */
export function useFraming(boxes: Box[], shape: string, selected?: string) {
  const { setViewport, getViewport, viewportInitialized: isReady } = useReactFlow();
  const [width, height] = [useViewportStore((state) => state.width), useViewportStore((state) => state.height)];
  const wasFramed = useRef(false);

  const [left, top] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const across = Math.max(...boxes.map((box) => box.x + box.width)) - left;
  const down = Math.max(...boxes.map((box) => box.y + box.height)) - top;
  const whole = Math.min(1, (width - 2 * MARGIN) / across, (height - MARGIN) / down);

  function frame(mayZoom = true) {
    if (!boxes.length || !width || !height || !isReady) return;
    const isFirst = !wasFramed.current;
    wasFramed.current = true;
    if (mayZoom && whole >= LEGIBLE_ZOOM)
      return setViewport({
        zoom: whole,
        x: (width - across * whole) / 2 - left * whole,
        y: (height - down * whole) / 2 - top * whole,
      });
    const box = boxes.find((each) => each.id === selected) ?? (isFirst ? boxes[0] : undefined);
    if (!box) return;
    const { x, y, zoom } = isFirst ? { ...getViewport(), zoom: 0.8 } : getViewport();
    const [shownX, shownY] = [x + box.x * zoom, y + box.y * zoom];
    if (
      !isFirst &&
      shownX >= 0 &&
      shownY >= 0 &&
      shownX + box.width * zoom <= width &&
      shownY + box.height * zoom <= height
    )
      return;
    const middle = { x: width / 2 - (box.x + box.width / 2) * zoom, y: height / 2 - (box.y + box.height / 2) * zoom };
    setViewport({ zoom, x: middle.x, y: Math.min(middle.y, MARGIN - top * zoom) });
  }
  const reframe = useEffectEvent(frame);
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are when to look again
  useEffect(() => void reframe(true), [shape, width, height, isReady]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: as above
  useEffect(() => void reframe(false), [selected]);
  return { frame, isFarTooLarge: boxes.length > 0 && width > 0 && whole < LEGIBLE_ZOOM / 2 };
}
