// The groups' names, laid over the map. Where two would overlap, the larger group keeps its name.

import { arePictures } from "./cards.js";
import { content, rowsAt } from "./content.js";
import { byId, element } from "./elements.js";
import { colourOfGroup } from "./legend.js";
import { picture } from "./media.js";
import { isFiltered } from "./search.js";
import { state, watch } from "./state.js";

const MOST_NAMES = 200;
const GAP = 6;
const RISE = 4;

export function showNames(plot) {
  let names = [];
  let isWaiting = false;
  plot.onMove(() => {
    if (isWaiting) return;
    isWaiting = true;
    requestAnimationFrame(() => {
      isWaiting = false;
      arrange(plot, names);
    });
  });
  watch(["level", "colouring", "entry", "query"], () => {
    names = state.colouring || isFiltered() ? [] : namesOfLevel();
    byId("names").replaceChildren(...names.map(({ label }) => label));
    arrange(plot, names);
  });
}

function namesOfLevel() {
  const groups = content.levels[state.level].filter((group) => !group.isRest && "x" in group);
  return groups.slice(0, MOST_NAMES).map((group) => ({ group, label: labelOf(group) }));
}

/** A group of pictures is told by its most typical one. */
function labelOf(group) {
  const [typical] = rowsAt(group.typical);
  if (!arePictures || !typical?.media) return element("span", { dir: "auto" }, group.shortName);
  const label = element("span", { className: "pictured" }, picture(typical));
  label.style.borderColor = colourOfGroup(group);
  return label;
}

function arrange(plot, names) {
  const place = plot.placer();
  const boxes = names.map(({ group, label }) => boxAbove(place(group), label));
  const taken = [];
  names.forEach(({ label }, position) => {
    const box = boxes[position];
    const isShown = isInside(box, plot.frame) && !taken.some((other) => overlap(box, other));
    label.style.visibility = isShown ? "visible" : "hidden";
    label.style.translate = `${Math.round(box.left)}px ${Math.round(box.top)}px`;
    if (isShown) taken.push(box);
  });
}

/** A name lies above its place, or it would hide a small group. */
function boxAbove([x, y], { offsetWidth: width, offsetHeight: height }) {
  const top = Math.max(y - RISE - height, Math.min(y, 0));
  return { left: x - width / 2, right: x + width / 2, top, bottom: top + height };
}

function isInside(box, frame) {
  const isAcross = box.left >= 0 && box.right <= frame.clientWidth;
  return isAcross && box.top >= 0 && box.bottom <= frame.clientHeight;
}

function overlap(first, second) {
  const isAcross = first.left < second.right + GAP && second.left < first.right + GAP;
  return isAcross && first.top < second.bottom + GAP && second.top < first.bottom + GAP;
}
