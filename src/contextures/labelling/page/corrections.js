// The list of earlier answers, each with a box in which to correct it.

import { contents } from "./cards.js";
import { byId, element, showNote, warn } from "./elements.js";
import { change, meaningOf, request } from "./server.js";
import { show, state } from "./state.js";

let lastSave = Promise.resolve(); // each waits for the one before, so that they arrive in order

export async function showEarlier(start) {
  if (!start) byId("cards").replaceChildren();
  const reply = await request(`answers/${start}`);
  if (reply.error) return warn(reply.error);
  const names = state.numbers ? [] : state.classes.map(([name]) => name);
  byId("classes").replaceChildren(...names.map((value) => element("option", { value })));
  byId("cards").append(...reply.cards.map(correctable));
  byId("more").hidden = !reply.more;
}

function correctable(card) {
  const input = element("input", { value: card.typed, placeholder: "Skipped", ariaLabel: card.name });
  input.setAttribute("list", "classes");
  const button = element("button", {}, "Save");
  const note = element("p", { className: "note", role: "status" });

  async function explain(text) {
    const { choices, refusal } = await meaningOf(text, card.row);
    if (input.value === text) showNote(note, refusal || choices[0].note, Boolean(refusal));
  }

  async function save(text, explained) {
    await explained;
    const reply = await request("correct", change({ row: card.row, label: text }));
    if (reply.error) return showNote(note, reply.error, true);
    warn("");
    show(reply);
    if (input.value === text) button.textContent = "Saved";
  }

  let explained;
  input.oninput = () => {
    button.textContent = "Save";
    showNote(note, "");
    if (input.value.trim()) explained = explain(input.value);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const submitted = [input.value, explained];
    lastSave = lastSave.then(() => save(...submitted));
  };
  const form = element("form", { onsubmit }, input, button);
  return element("div", { className: "card" }, ...contents(card), form, note);
}
