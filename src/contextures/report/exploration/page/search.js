// Which rows the reader's words, and the chosen entry of the legend, leave.

import { nameOf, rows } from "./content.js";
import { currentLegend } from "./legend.js";
import { state } from "./state.js";

const ACCENTS = /[\u0300-\u036f]/g;
const PHRASE_OR_WORD = /"([^"]+)"|[^\s"]+/g;

let searchedTexts = null;

const folded = (text) => text.normalize("NFKD").replace(ACCENTS, "").toLowerCase();

/** Return the words of the search. Words in quotes count as one. */
export function soughtWords() {
  return [...state.query.matchAll(PHRASE_OR_WORD)].map(([word, phrase]) => phrase ?? word);
}

export const isFiltered = () => state.entry !== null || soughtWords().length > 0;

/** Return the rows that hold every word, whatever its case and accents. */
export function matchingRows() {
  const { entryOf } = currentLegend();
  const words = soughtWords().map(folded);
  if (words.length) searchedTexts ??= rows.map(searchedText);
  return rows.filter(
    (row) =>
      (state.entry === null || entryOf(row) === state.entry) &&
      words.every((word) => searchedTexts[row.place].includes(word)),
  );
}

function searchedText(row) {
  return folded([row.id ? nameOf(row) : "", ...row.cells].join("\n"));
}
