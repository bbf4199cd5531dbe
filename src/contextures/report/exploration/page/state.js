// What the reader has chosen. Each part of the page redraws itself when its share of this changes.

import { content } from "./content.js";

export const state = {
  level: content.chosenLevel,
  /** One of the content's colourings, or null for the groups. */
  colouring: null,
  /** The entry of the legend whose rows are listed, or null. */
  entry: null,
  query: "",
  /** The row that is shown in full, or null. */
  row: null,
};

const watchers = [];

/** Call `redraw` now, and whenever one of the `keys` changes. */
export function watch(keys, redraw) {
  watchers.push({ keys, redraw });
  redraw();
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, redraw } of watchers) {
    if (keys.some((key) => changed.includes(key))) redraw();
  }
}
