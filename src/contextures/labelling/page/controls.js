// Turning keys and clicks into steps. Text goes into the box by itself, as in any form.

import { lookAgain } from "./cards.js";
import { shownChoices } from "./choices.js";
import { byId } from "./elements.js";
import { add, endHalt, isBusy, isHalted, onTyping } from "./queue.js";
import { state } from "./state.js";
import { isOpen, open } from "./views.js";
import { isZoomed } from "./zoom.js";

const COMPOSING = 229; // the `keyCode` of the Enter with which Safari ends a composition
const COMPOSERS = ["Dead", "Process"]; // an accent, and a key that an input method takes
const ANYWHERE = { Enter: "Enter", Escape: "Escape" };
const WITH_TEXT = { ArrowDown: "Next", Tab: "Next", ArrowUp: "Previous" };
const WITHOUT_TEXT = { ArrowRight: "Right", ArrowLeft: "Left", Backspace: "Backspace" };
const BUTTONS = { save: "Enter", skip: "Skip", undo: "Undo", none: "None" };

const SCROLLED_SHARE = 0.5; // of a long row, by one key

const box = byId("typed");

export function listen() {
  box.addEventListener("input", onTyping);
  document.addEventListener("keydown", onKey);
  document.addEventListener("paste", () => isOpen("labelling") && box.focus());
  document.addEventListener("pointerdown", endHalt);
  document.addEventListener("click", guardButtons, { capture: true });
  byId("labelling").addEventListener("click", onClick);
}

function onKey(event) {
  if (!isOpen("labelling") || isZoomed()) return;
  if (COMPOSERS.includes(event.key)) box.focus();
  if (isForTheBrowser(event)) return;
  if (!box.value && !isBusy() && looksAround(event)) return event.preventDefault();
  const isCharacter = [...event.key].length === 1;
  const name = stepOf(event);
  if (name === "Escape") endHalt();
  if (!name && !isCharacter) return;
  const isHeld = event.repeat && (name === "Enter" || !box.value) && event.key !== " ";
  if (isHeld || isHalted(name ?? event.key)) return event.preventDefault();
  if (name) {
    event.preventDefault();
    queue(event, { name });
  } else if (document.activeElement !== box) {
    onCharacterOutsideBox(event);
  }
}

/** Take the keys that save nothing, and say whether this is one. */
function looksAround({ key }) {
  const row = byId("row");
  const scroll = (by) => row.scrollBy(0, by * SCROLLED_SHARE * row.clientHeight);
  const acts = {
    ArrowUp: () => (!row.scrollTop && lookAgain(row)) || scroll(-1),
    ArrowDown: () => scroll(1),
    "/": () => open("search"),
  };
  acts[key]?.();
  return key in acts;
}

function isForTheBrowser(event) {
  const isShortcut = event.metaKey || (event.ctrlKey && !event.altKey); // both together are AltGr
  const hasModifier = event.altKey || event.shiftKey;
  const navigates = hasModifier && /^(Arrow|Tab)/.test(event.key);
  const pressesButton = event.target.matches("button, a") && ["Enter", " "].includes(event.key);
  const playsSound = event.target.matches("audio") && /^(Arrow|Enter| )/.test(event.key);
  const composes = event.isComposing || event.keyCode === COMPOSING;
  return isShortcut || navigates || pressesButton || playsSound || composes;
}

function stepOf({ key }) {
  if (key === "Tab" && state.numbers) return undefined; // there is nothing to complete
  if (box.value) return ANYWHERE[key] ?? WITH_TEXT[key];
  const waitingText = isBusy() ? WITH_TEXT : {}; // the queue may hold a text that the box does not show
  return ANYWHERE[key] ?? WITHOUT_TEXT[key] ?? waitingText[key];
}

function onCharacterOutsideBox(event) {
  if (box.value) {
    box.focus();
  } else if (event.key === " ") {
    queue(event, { name: "Space" }); // and it scrolls the page
  } else if (event.key === "-" && state.separator) {
    event.preventDefault();
    queue(event, { name: "None" });
  } else if (/\d/.test(event.key)) {
    event.preventDefault();
    queue(event, { name: "Digit", digit: event.key });
  } else {
    queue(event, { name: "Word" });
    box.focus();
  }
}

function queue(event, step) {
  const endsText = !["Word", "Next", "Previous", "Backspace"].includes(step.name);
  if (endsText && !state.numbers) box.blur(); // so the next digit is a key
  add({ ...step, time: Date.now() - (performance.now() - event.timeStamp) });
}

/** No button is pressed twice by a double click, nor by a later Space or Enter. */
function guardButtons(event) {
  const button = event.target.closest("button");
  if (isOpen("labelling") && !isZoomed()) button?.blur();
  if (button && event.detail > 1) {
    event.stopPropagation();
    event.preventDefault();
  }
}

function onClick(event) {
  if (event.target.closest("img, #look")) return lookAgain(byId("row"));
  const button = event.target.closest("button");
  if (!button) return;
  if (button.id in BUTTONS) queue(event, { name: BUTTONS[button.id] });
  else if (!button.id) queue(event, { name: "Choose", choice: shownChoices[button.value] });
}
