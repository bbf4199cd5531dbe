// The classes that the groups propose, and the invitation that leads a newcomer to them.

import { save } from "./edits.js";
import { byId, element, showNote, showText } from "./elements.js";
import { state } from "./state.js";
import { open } from "./views.js";

const INVITATIONS = {
  coming: "There are no classes yet. Type one, or wait for the groups of rows, which will propose some.",
  found: "There are no classes yet. Type one, or let the groups of rows propose some.",
};

const form = byId("proposals");
const typed = new Map(); // the names that the user has changed, by their groups' keys
const accepted = new Map();
let isWanted = null; // until the user says, there are proposals while there is no class

const boxes = () => [...byId("group-cards").querySelectorAll("input")];
const names = () => [...new Set(boxes().map((box) => box.value.trim()))].filter(Boolean);
const isAClass = (name) => state.classes.some(([each]) => each === name);

/** Return the class that was added for a group, or "". */
export const classFor = (group, key) => [accepted.get(key), group.proposal].find(isAClass) ?? "";

export function nameBox(group, key) {
  const value = typed.get(key) ?? group.proposal;
  const box = element("input", { value, placeholder: "Its class", ariaLabel: `The class for ${group.name}`, name: key });
  box.setAttribute("form", form.id); // so that it sits in its group's card
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault(); // the other names have not been read yet
    (boxes()[boxes().indexOf(box) + 1] ?? byId("accept")).focus();
  };
  box.oninput = () => {
    typed.set(key, box.value);
    showNote(byId("proposals-note"), "");
    showProposals();
  };
  return box;
}

export function showProposals() {
  const areShown = boxes().length > 0 && !state.numbers && (isWanted ?? !state.classes.length);
  const count = names().length;
  form.hidden = !areShown;
  for (const box of boxes()) box.hidden = !areShown;
  byId("propose").hidden = state.numbers;
  byId("propose").ariaPressed = areShown;
  byId("accept").textContent = `Add ${count || "the"} ${count === 1 ? "class" : "classes"}`;
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (!names().length) return showNote(byId("proposals-note"), "Name the class of a group first.", true);
  if (!(await save("add-classes", { names: names() }, byId("proposals-note")))) return;
  for (const box of boxes()) accepted.set(box.name, box.value.trim());
  isWanted = null;
  showProposals();
  showNote(byId("groups-note"), "Open a group to label many of its rows at once, or press Esc to label row by row.");
  byId("group-cards").querySelector("button").focus();
};

byId("propose").onclick = () => {
  isWanted = form.hidden;
  showProposals();
};
byId("to-groups").onclick = () => open("groups");
byId("to-proposals").onclick = () => {
  isWanted = true;
  open("groups");
};

document.addEventListener("shown", () => {
  const invitation = state.classes.length || state.numbers ? "" : (INVITATIONS[state.groups] ?? "");
  showText("first-steps-text", invitation);
  byId("first-steps").hidden = !invitation;
  byId("to-groups").hidden = byId("to-proposals").hidden = state.groups !== "found";
  showProposals();
});
