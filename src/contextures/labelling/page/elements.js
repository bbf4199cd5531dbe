// The user's data only ever goes into the page as text: through `element`, or as `textContent`.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Show what is wrong, above everything else. */
export function warn(text) {
  byId("message").textContent = text;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A new text would end a selection in it, and a screen reader would say it again. */
export function showText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(id).hidden = !text;
}

/** Show beside a box what Enter saves, or why it saves nothing. */
export function showNote(note, text, isRefusal = false) {
  if (note.textContent !== text) note.textContent = text; // a screen reader would say it again
  note.classList.toggle("refused", isRefusal);
}

/** The arrow keys go from one of the `controls()` to the next, so that Tab need not pass every card. */
export function moveByArrows(holder, controls) {
  holder.addEventListener("keydown", (event) => {
    const all = controls();
    const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!by || event.altKey || !all.includes(event.target)) return;
    all[all.indexOf(event.target) + by]?.focus();
    event.preventDefault();
  });
}
