// What the map's colours stand for: the groups of one level, or the values of a column.

import { NO_COLOUR, colourOfAmount, colourOfKind, coloursOfPlaces } from "./colours.js";
import { content, rows } from "./content.js";
import { state } from "./state.js";

const groupColours = new Map(
  content.levels.flatMap((groups) =>
    coloursOfPlaces(groups).map((colour, position) => [groups[position], colour]),
  ),
);

/** Return the `entries`, each with a name, a colour and a size, and `entryOf` for a row. */
export function currentLegend() {
  return state.colouring ? legendOfColumn(state.colouring) : legendOfGroups(state.level);
}

export function colourOfGroup(group) {
  return group.isRest ? NO_COLOUR : groupColours.get(group);
}

function legendOfGroups(level) {
  const entries = content.levels[level].map((group) => ({
    name: group.name,
    colour: colourOfGroup(group),
    change: group.change,
    typical: group.typical,
    size: group.size,
    share: group.size / content.nRows,
  }));
  return { entries, entryOf: (row) => row.groups[level] };
}

function legendOfColumn({ names, nColoured, isOrdered, codes }) {
  const entryOf = (row) => codes.charCodeAt(row.place) - content.firstCode;
  const sizes = names.map(() => 0);
  for (const row of rows) sizes[entryOf(row)] += 1;
  const colourAt = (position) => {
    if (position >= nColoured) return NO_COLOUR;
    return isOrdered ? colourOfAmount(position, nColoured) : colourOfKind(position);
  };
  const entries = names.map((name, position) => ({
    name,
    colour: colourAt(position),
    size: sizes[position],
  }));
  return { entries, entryOf };
}
