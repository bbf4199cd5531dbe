// Saving the changes of every view but the first, whose steps have a queue of their own.

import { byId, showNote, warn } from "./elements.js";
import { change, meaningOf, request } from "./server.js";
import { show } from "./state.js";

let lastSave = Promise.resolve(); // each waits for the one before, so that they arrive in order

/** Say whether it was saved. If not, `note` says why, or else the page's top. */
export function save(address, fields, note) {
  lastSave = lastSave.then(async () => {
    const reply = await request(address, change(fields));
    if (reply.error && note) showNote(note, reply.error, true);
    warn((!note && reply.error) || "");
    if (!reply.error) show(reply);
    return !reply.error;
  });
  return lastSave;
}

/** Keep `note` saying what the text in `input` would save. Return a way to wait for that. */
export function explain(input, note, row) {
  let explained;
  async function ask(text) {
    const { choices, refusal } = await meaningOf(text, row);
    if (input.value === text) showNote(note, refusal || choices[0].note, Boolean(refusal));
  }
  input.addEventListener("input", () => {
    showNote(note, "");
    if (input.value.trim()) explained = ask(input.value);
  });
  return () => explained;
}

byId("undo-last").onclick = async () => {
  if (await save("undo")) document.dispatchEvent(new Event("undone"));
};
