// The view of earlier answers, each of which can be corrected or withdrawn.

import { contents, lookAgain } from "./cards.js";
import { explain, save } from "./edits.js";
import { byId, element, showNote } from "./elements.js";
import { RowList } from "./lists.js";
import { state } from "./state.js";
import { isOpen, onOpening } from "./views.js";

const list = new RowList({
  holder: byId("cards"),
  more: byId("more"),
  note: byId("earlier-note"),
  makeCard: correctable,
});

let filters = [null]; // the label of each option: null for all, and "" for the skipped rows

const chosenLabel = () => filters[byId("earlier-class").selectedIndex] ?? null;

function fillFilter() {
  const [names, chosen] = [state.classes.map(([name]) => name), chosenLabel()];
  if (JSON.stringify([null, "", ...names]) === JSON.stringify(filters)) return;
  filters = [null, "", ...names];
  const option = (caption, at) => element("option", { selected: filters[at] === chosen }, caption);
  byId("earlier-class").replaceChildren(...["All answers", "Skipped rows", ...names].map(option));
}

function filter() {
  return list.find("answers", { query: byId("earlier-words").value, label: chosenLabel() });
}

function correctable(card) {
  const placeholder = card.open ? "No answer" : "Skipped";
  const input = element("input", { value: card.typed, placeholder, ariaLabel: card.name });
  input.setAttribute("list", "class-names");
  const saving = element("button", { className: "save" }, "Save");
  const withdrawing = element("button", { type: "button", ariaLabel: `Withdraw the answer for ${card.name}` }, "Withdraw");
  const note = element("p", { className: "note", role: "status" });
  const explained = explain(input, note, card.row);

  input.oninput = () => (saving.textContent = "Save");
  async function correct(event) {
    event.preventDefault();
    const label = input.value;
    await explained();
    const isSaved = await save("correct", { row: card.row, label }, note);
    if (isSaved && input.value === label) saving.textContent = "Saved";
  }
  withdrawing.onclick = async () => {
    if (!(await save("withdraw", { row: card.row }, note))) return;
    Object.assign(input, { value: "", placeholder: "No answer" });
    saving.textContent = "Save";
    showNote(note, card.pick === "searched" ? "Withdrawn" : "Withdrawn. The row will be offered again");
  };
  const form = element("form", { onsubmit: correct }, input, saving, withdrawing);
  const shown = element("div", { className: "contents" }, ...contents(card, { size: "small" }));
  shown.onclick = ({ target }) => target.matches("img") && lookAgain(shown);
  return element("div", { className: "card" }, shown, form, note);
}

onOpening("earlier", () => {
  byId("earlier-words").focus();
  filter();
});
byId("earlier-class").onchange = filter;
byId("earlier-filter").onsubmit = (event) => {
  event.preventDefault();
  filter();
};
document.addEventListener("shown", fillFilter);
document.addEventListener("undone", () => isOpen("earlier") && list.refresh());
