// Beside the map: the open row, or else the rows that match, or else the legend.

import { arePictures, rowInFull, rowList } from "./cards.js";
import { content, groupOf, nameOf, rows, rowsAt } from "./content.js";
import { badge, button, byId, element, growingList, swatch } from "./elements.js";
import { colourOfGroup, currentLegend } from "./legend.js";
import { picture } from "./media.js";
import { openGroup } from "./navigation.js";
import { isFiltered, matchingRows } from "./search.js";
import { state, update, watch } from "./state.js";
import { counted, percent } from "./words.js";

const ROWS_AT_A_TIME = 48;
const ENTRIES_AT_A_TIME = 200;
const PICTURES_OF_AN_ENTRY = 3;

const amongShown = rows.length < content.nRows ? " on this page" : "";
const titleOfGroups = content.areFound ? "Groups" : "Arbitrary cuts, not groups";

export function showPanel() {
  const panel = byId("panel");
  let scrollOfList = 0;
  let openedLast = null;
  watch(Object.keys(state), () => {
    const hadFocus = panel.contains(document.activeElement);
    if (!openedLast) scrollOfList = panel.scrollTop;
    const isBack = openedLast && !state.row;
    panel.replaceChildren(...parts().filter(Boolean));
    panel.scrollTop = isBack ? scrollOfList : 0;
    const cameFrom = isBack && panel.querySelector(`[data-row="${openedLast.row}"]`);
    if (hadFocus) (cameFrom || panel).focus({ preventScroll: true });
    openedLast = state.row;
  });
}

/** Close the open row, or else show all rows again. */
export function goBack() {
  update(state.row ? { row: null } : { entry: null, query: "" });
}

function parts() {
  if (state.row) return partsOfRow(state.row);
  return isFiltered() ? partsOfMatches() : partsOfLegend();
}

function heading(...children) {
  const back = button({ className: "back", title: "Back (Esc)" }, goBack, "← Back");
  return element("header", {}, element("h3", { dir: "auto" }, ...children), back);
}

const remark = (text) => element("p", { className: "quiet" }, text);

function partsOfRow(row) {
  const group = groupOf(row, state.level);
  const toGroup = () => openGroup(row.groups[state.level]);
  return [
    heading(nameOf(row)),
    button({ className: "entry" }, toGroup, swatch(colourOfGroup(group)), label(group.name)),
    rowInFull(row),
    row.id && remark(`Row ${row.row}, counting from 0.`),
    row.copyOf !== undefined && remark(`A copy or near-copy of ${nameOfOriginal(row)}.`),
    row.reason && element("p", { className: "reason" }, row.reason),
    element("h4", {}, `Most like it${amongShown}`),
    rowList(rowsAt(row.alike), ROWS_AT_A_TIME),
  ];
}

/** The original may not be among the page's rows. */
function nameOfOriginal({ copyOf }) {
  return rows.find(({ row }) => row === copyOf)?.id || `row ${copyOf}`;
}

function partsOfMatches() {
  const entry = state.entry === null ? null : currentLegend().entries[state.entry];
  const matching = typicalFirst(matchingRows());
  const count = `${counted(matching.length, "row")}${amongShown}`;
  return [
    entry ? heading(swatch(entry.colour), entry.name) : heading("Search"),
    element("p", { className: "quiet", id: "count", role: "status" }, count),
    rowList(matching, ROWS_AT_A_TIME, { about: entry?.name, marks: true }),
  ];
}

function typicalFirst(matching) {
  if (state.colouring || state.entry === null) return matching;
  const isMatching = new Set(matching);
  const typical = rowsAt(content.levels[state.level][state.entry].typical);
  return [...new Set([...typical.filter((row) => isMatching.has(row)), ...matching])];
}

function partsOfLegend() {
  const entries = [...currentLegend().entries.entries()];
  const largest = Math.max(...entries.map(([, { size }]) => size));
  const title = state.colouring ? `${state.colouring.title}${amongShown}` : titleOfGroups;
  return [
    element("header", {}, element("h3", {}, title)),
    growingList("legend", entries, ENTRIES_AT_A_TIME, (entry) => entryButton(entry, largest)),
  ];
}

const label = (...parts) => element("span", { className: "label", dir: "auto" }, ...parts);

function entryButton([position, { name, colour, change, typical = [], size, share }], largest) {
  const amount = element("span", { className: "quiet" }, size.toLocaleString("en"));
  if (share) amount.title = percent(share);
  const pictures = arePictures ? rowsAt(typical.slice(0, PICTURES_OF_AN_ENTRY)).map(picture) : [];
  return button(
    { className: "entry" },
    () => update({ entry: position }),
    swatch(colour),
    ...pictures,
    label(name, change && badge(change)),
    !pictures.length && length(size / largest, colour),
    amount,
  );
}

function length(share, colour) {
  const bar = element("span", { className: "length" });
  bar.style.background = `linear-gradient(to right, ${colour} ${100 * share}%, var(--wash) 0)`;
  return bar;
}
