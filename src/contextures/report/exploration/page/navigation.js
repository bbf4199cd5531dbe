// Taking the reader from anywhere on the page to a row or a group on the map.

import { content } from "./content.js";
import { byId } from "./elements.js";
import { update } from "./state.js";

export function openRow(row) {
  update({ row });
  goToPanel();
}

/** `entry` is the group's place in the current level. */
export function openGroup(entry) {
  update({ colouring: null, entry, query: "", row: null });
  goToPanel();
}

/** With an alarm, the first colouring tells the rows of a new kind from the others. */
export function openNewRows() {
  update({ colouring: content.colourings[0], entry: 0, query: "", row: null });
  goToPanel();
}

function goToPanel() {
  byId("panel").focus({ preventScroll: true });
  byId("panel").scrollIntoView({ block: "nearest" });
}
