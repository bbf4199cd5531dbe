// Pointing at the map's rows, and moving it by buttons and keys. Bokeh handles drags and the wheel.

import { inBrief } from "./cards.js";
import { byId } from "./elements.js";
import { matchingRows } from "./search.js";
import { update, watch } from "./state.js";

const REACH = 14; // pixels from the pointer to a row that it means
const LONGEST_CLICK = 5; // pixels; a longer move is a drag
const TIP_GAP = 14;
const STEP = 0.15;
const ZOOM = 1.6;
const MOVES = {
  ArrowLeft: { right: -STEP },
  ArrowRight: { right: STEP },
  ArrowUp: { up: STEP },
  ArrowDown: { up: -STEP },
  "+": { zoom: ZOOM },
  "=": { zoom: ZOOM },
  "-": { zoom: 1 / ZOOM },
};

let candidates = [];
watch(["level", "colouring", "entry", "query"], () => (candidates = matchingRows()));

export function listenToPointer(plot) {
  const listen = (name, action) =>
    plot.frame.addEventListener(name, (event) => action(pointOf(event, plot.frame), event), true);
  let pressed = [0, 0];
  listen("pointerdown", (point) => (pressed = point));
  listen("pointerup", (point) => {
    if (distance(point, pressed) > LONGEST_CLICK) return;
    update({ row: nearestRow(plot, point, REACH) });
  });
  listen("pointermove", (point, event) => {
    showTip(event.buttons ? null : nearestRow(plot, point, REACH), point, plot.frame);
  });
  plot.frame.addEventListener("pointerleave", () => showTip(null));
  plot.onMove(() => showTip(null));
}

export function listenToKeys(plot) {
  byId("zoom-in").onclick = () => plot.move(MOVES["+"]);
  byId("zoom-out").onclick = () => plot.move(MOVES["-"]);
  byId("zoom-all").onclick = () => plot.showAll();
  plot.frame.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const middle = [plot.frame.clientWidth / 2, plot.frame.clientHeight / 2];
    if (event.key in MOVES) plot.move(MOVES[event.key]);
    else if (event.key === "0") plot.showAll();
    else if (event.key === "Enter") update({ row: nearestRow(plot, middle, Infinity) });
    else return;
    event.preventDefault();
  };
}

function pointOf(event, frame) {
  const { left, top } = frame.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

const distance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);

function nearestRow(plot, point, reach) {
  const place = plot.placer();
  let nearest = null;
  let least = reach;
  for (const row of candidates) {
    const away = distance(place(row), point);
    if (away < least) [nearest, least] = [row, away];
  }
  return nearest;
}

/** The tip lies on the side of the pointer that has more room. */
function showTip(row, point, frame) {
  const tip = byId("tip");
  tip.hidden = !row;
  if (!row) return;
  tip.replaceChildren(inBrief(row, { marks: true }));
  const beside = (at, room, size) => (at < room / 2 ? at + TIP_GAP : at - TIP_GAP - size);
  const left = beside(point[0], frame.clientWidth, tip.offsetWidth);
  const top = beside(point[1], frame.clientHeight, tip.offsetHeight);
  tip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}
