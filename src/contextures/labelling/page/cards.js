// Showing one row of the data.

import { element } from "./elements.js";

const SMALL_PICTURE = 100; // pixels; smoothing would blur one as small as this

export function contents(card, { autoplay = false } = {}) {
  const why = card.pick === "random" ? ", drawn at random for the test" : "";
  const guess = card.guess === null ? "" : `. The model guesses: ${card.guess}`;
  const parts = [element("p", { className: "quiet" }, card.name + why + guess)];
  const src = `media/${card.row}`;
  if (card.media === "sound") {
    parts.push(element("audio", { src, controls: true, autoplay }));
  } else if (card.media) {
    const onload = ({ target }) => target.classList.toggle("small", target.naturalWidth < SMALL_PICTURE);
    parts.push(element("img", { src, onload, alt: `The picture of ${card.name}` }));
  }
  const cells = card.cells.filter(([, text]) => !card.media || text !== card.name);
  if (cells.length === 1) {
    parts.push(element("p", { className: "text" }, cells[0][1]));
  } else {
    const line = ([name, text]) => element("tr", {}, element("th", {}, name), element("td", {}, text));
    parts.push(element("table", {}, ...cells.map(line)));
  }
  return parts;
}
