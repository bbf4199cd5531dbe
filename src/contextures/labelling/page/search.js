// The view in which rows are searched, and many are labelled at once.

import { contents, lookAgain } from "./cards.js";
import { explain, save } from "./edits.js";
import { byId, counted, element, showNote } from "./elements.js";
import { RowList } from "./lists.js";
import { state } from "./state.js";
import { isOpen, onOpening, open } from "./views.js";

const results = byId("results");
const answer = byId("many-typed");
const explained = explain(answer, byId("many-note"));
const list = new RowList({
  holder: results,
  more: byId("more-results"),
  note: byId("search-note"),
  makeCard: selectable,
  onChange: showSelection,
});

let lastClicked = null;
let lastSearch = null;

export function search(address, question) {
  if (!isOpen("search")) open("search");
  lastSearch = [address, question];
  return list.find(address, { ...question, only_open: byId("only-open").checked });
}

const boxes = () => [...results.querySelectorAll("input:enabled")];
const selected = () => boxes().filter((box) => box.checked);

function selectable(card) {
  const box = element("input", { type: "checkbox", value: card.row, disabled: !card.open, ariaLabel: `Select ${card.name}` });
  const shown = element("div", { className: "contents" }, ...contents(card, { size: "small" }));
  const like = element("button", { onclick: () => search("like", { row: card.row }) }, "More like it");
  const zooms = card.media === "picture" ? [element("button", { onclick: () => lookAgain(shown) }, "Zoom")] : [];
  const status = card.open ? [] : [element("strong", {}, card.label || "Skipped")];
  const foot = element("div", { className: "foot" }, box, ...status, like, ...zooms);
  const onclick = (event) => {
    if (event.target.closest("button, audio") || box.disabled) return;
    if (event.target !== box) box.checked = !box.checked;
    if (event.shiftKey) selectBetween(lastClicked, box);
    lastClicked = box;
    showSelection();
  };
  return element("div", { className: "card", onclick }, shown, foot);
}

function selectBetween(first, last) {
  const all = boxes();
  if (!all.includes(first)) return;
  const [from, to] = [all.indexOf(first), all.indexOf(last)].sort((a, b) => a - b);
  for (const box of all.slice(from, to + 1)) box.checked = last.checked;
  getSelection().removeAllRanges();
}

function showSelection() {
  const count = selected().length;
  byId("many").hidden = !results.children.length;
  byId("many-save").textContent = `Label ${counted(count, "row")}`;
  byId("select-all").textContent = count && count === boxes().length ? "Select none" : "Select all shown";
}

/** The arrow keys go from box to box, so that Tab need not pass every card. */
results.onkeydown = (event) => {
  const all = boxes();
  const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
  if (!all.includes(event.target)) return;
  if (by) all[all.indexOf(event.target) + by]?.focus();
  if (event.key === "Enter") answer.focus();
  if (by || event.key === "Enter") event.preventDefault();
};

byId("select-all").onclick = () => {
  const areAllSelected = selected().length === boxes().length;
  for (const box of boxes()) box.checked = !areAllSelected;
  showSelection();
};

byId("many").onsubmit = async (event) => {
  event.preventDefault();
  const fields = { rows: selected().map((box) => Number(box.value)), label: answer.value };
  await explained();
  if (await save("answer-many", fields, byId("many-note"))) {
    answer.value = "";
    showNote(byId("many-note"), "");
    await list.refresh();
  }
};

byId("search-form").onsubmit = (event) => {
  event.preventDefault();
  search(event.submitter.value, { query: byId("query").value });
};
byId("only-open").onchange = () => lastSearch && search(...lastSearch);
byId("like-this").onclick = () => state.current && search("like", { row: state.current.row });

onOpening("search", () => {
  byId("query").select();
  list.refresh();
});
document.addEventListener("shown", () => (byId("by-meaning").hidden = !state.reads_text));
document.addEventListener("undone", () => isOpen("search") && list.refresh());
