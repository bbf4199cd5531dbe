// The view in which classes are added, described, renamed, merged and deleted.

import { save } from "./edits.js";
import { byId, counted, element, showNote } from "./elements.js";
import { state } from "./state.js";
import { isOpen, onOpening } from "./views.js";

export function showClassList() {
  const descriptions = new Map(state.descriptions);
  const keys = new Map(state.keys.map(({ label, key }) => [label, key]));
  const card = ([name, size]) => editable(name, size, keys.get(name), descriptions.get(name) ?? "");
  byId("class-list").replaceChildren(...state.classes.map(card));
}

function editable(name, size, key, description) {
  const note = element("p", { className: "note", role: "status" });
  const saveAndList = async (address, fields) => {
    if (!(await save(address, { name, ...fields }, note))) return;
    showClassList();
    byId("new-class").focus({ preventScroll: true });
  };

  const newName = element("input", { value: name, ariaLabel: `The name of ${name}` });
  newName.setAttribute("list", "class-names");
  const renaming = element("button", {}, "Rename");
  newName.oninput = () => {
    const merges = state.classes.some(([other]) => other !== name && other === newName.value.trim());
    renaming.textContent = merges ? "Merge" : "Rename";
    showNote(note, "");
  };
  const deleting = element("button", { type: "button", onclick: () => saveAndList("delete") }, "Delete");
  const naming = form(() => saveAndList("rename", { text: newName.value }), newName, renaming, deleting);

  const placeholder = "What belongs in it, and what does not";
  const text = element("input", { value: description, placeholder, ariaLabel: `The description of ${name}` });
  text.onchange = async () => {
    if (await save("describe", { name, text: text.value }, note)) showNote(note, "Saved the description");
  };

  const hint = key ? [element("kbd", {}, key), " "] : [];
  const heading = element("p", { className: "quiet" }, ...hint, element("span", {}, counted(size, "label")));
  return element("div", { className: "card" }, heading, naming, form(() => {}, text), note);
}

function form(act, ...controls) {
  const onsubmit = (event) => {
    event.preventDefault();
    act();
  };
  return element("form", { onsubmit }, ...controls);
}

byId("add-class").onsubmit = async (event) => {
  event.preventDefault();
  const names = [byId("new-class").value];
  byId("new-class").value = ""; // at once, so that the next name can be typed
  showNote(byId("add-note"), "");
  if (await save("add-classes", { names }, byId("add-note"))) showClassList();
  else byId("new-class").value ||= names[0];
};

onOpening("classes", () => {
  showClassList();
  byId("new-class").focus();
});
document.addEventListener("undone", () => isOpen("classes") && showClassList());
