// The map's points: all rows in the legend's colours, and rings around the open row and its like.

import { DIMMED } from "./colours.js";
import { rows, rowsAt } from "./content.js";
import { byId } from "./elements.js";
import { currentLegend } from "./legend.js";
import { showNames } from "./map_names.js";
import { listenToKeys, listenToPointer } from "./map_controls.js";
import { Plot } from "./plot.js";
import { isFiltered, matchingRows } from "./search.js";
import { state, watch } from "./state.js";

const SMALLEST_SIZE = 3;
const LARGEST_SIZE = 9;
const OPEN_ROW_SIZE = 18;
const ALIKE_ROW_SIZE = 10;

/** Fewer points in a wider frame get more pixels each. */
function sizeFor(count) {
  const size = (0.42 * byId("plot").clientWidth) / Math.sqrt(count);
  return Math.min(Math.max(size, SMALLEST_SIZE), LARGEST_SIZE);
}

export async function showMap() {
  const plot = await Plot.inside(byId("plot"));
  watch(["level", "colouring", "entry", "query"], () => drawRows(plot));
  watch(["level", "colouring", "row"], () => drawRings(plot));
  showNames(plot);
  listenToPointer(plot);
  listenToKeys(plot);
}

function colourer() {
  const { entries, entryOf } = currentLegend();
  return (row) => entries[entryOf(row)].colour;
}

function drawRows(plot) {
  const matching = matchingRows();
  const [dimmedSize, size] = [sizeFor(rows.length), sizeFor(matching.length)];
  plot.draw("dimmed", isFiltered() ? rows : [], () => DIMMED, () => dimmedSize);
  plot.draw("rows", matching, colourer(), () => Math.min(size, 2 * dimmedSize));
}

function drawRings(plot) {
  const open = state.row;
  const ringed = open ? [...rowsAt(open.alike), open] : [];
  plot.draw("rings", ringed, colourer(), (row) => (row === open ? OPEN_ROW_SIZE : ALIKE_ROW_SIZE));
  if (open) plot.bringIntoView(open);
}
