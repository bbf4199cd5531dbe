// The rows of a search or of a group, of which many are picked and labelled at once.

import { contents, lookAgain } from "./cards.js";
import { explain, save } from "./edits.js";
import { byId, counted, element, moveByArrows, showNote } from "./elements.js";
import { RowList } from "./lists.js";
import { markWords } from "./marking.js";
import { isOpen, open } from "./views.js";

const picking = byId("picking");
const results = byId("results");
const answer = byId("many-typed");
const explained = explain(answer, byId("many-note"));
const list = new RowList({
  holder: results,
  more: byId("more-results"),
  note: byId("search-note"),
  makeCard: selectable,
  onChange() {
    showSelection();
    markWords(results, lastSearch[0] === "by-words" ? lastSearch[1].query : "");
  },
});

let lastClicked = null;
let lastSearch = null;
let readyAnswer = "";

/** List rows at the end of `holder`. `label` is the answer to have ready for them. */
export function showRows(holder, address, question, label = "") {
  if (picking.parentElement !== holder) holder.append(picking);
  picking.hidden = false;
  answer.value = readyAnswer = label;
  showNote(byId("many-note"), "");
  lastSearch = [address, question];
  return find();
}

export function showRowsLike(row) {
  if (!isOpen("search")) open("search");
  scrollTo(0, 0);
  showRows(byId("search"), "like", { row });
}

export const refreshRows = () => picking.checkVisibility() && list.refresh();

function find() {
  const [address, question] = lastSearch;
  return list.find(address, { ...question, only_open: byId("only-open").checked });
}

const boxes = () => [...results.querySelectorAll("input:enabled")];
const selected = () => boxes().filter((box) => box.checked);

function selectable(card) {
  const box = element("input", { type: "checkbox", value: card.row, disabled: !card.open, ariaLabel: `Select ${card.name}` });
  const shown = element("div", { className: "contents" }, ...contents(card, { size: "small" }));
  const like = element("button", { onclick: () => showRowsLike(card.row) }, "More like it");
  const zooms = card.media === "picture" ? [element("button", { onclick: () => lookAgain(shown) }, "Zoom")] : [];
  const status = card.open ? [] : [element("strong", {}, card.label || "Skipped")];
  const foot = element("div", { className: "foot" }, ...status, like, ...zooms);
  const onclick = (event) => {
    if (event.target.closest("button, audio") || box.disabled) return;
    if (event.target !== box) box.checked = !box.checked;
    if (event.shiftKey) selectBetween(lastClicked, box);
    lastClicked = box;
    showSelection();
  };
  return element("div", { className: "card", onclick }, box, shown, foot);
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
  byId("next-rows").hidden = list.more.hidden;
  byId("many-save").textContent = count ? `Label ${counted(count, "row")}` : "Label";
  byId("many-save").ariaDisabled = !count;
  byId("select-all").textContent = count && count === boxes().length ? "Select none" : "Select all shown";
}

moveByArrows(results, boxes);
results.onkeydown = (event) => {
  if (event.key !== "Enter" || !boxes().includes(event.target)) return;
  event.preventDefault();
  answer.focus();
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
    answer.value = readyAnswer;
    showNote(byId("many-note"), "");
    await list.refresh();
  }
};

byId("next-rows").onclick = async () => {
  await list.moveOn();
  scrollTo(0, 0);
  byId("select-all").focus();
};
byId("only-open").onchange = find;
document.addEventListener("undone", refreshRows);
