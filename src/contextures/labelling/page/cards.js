// Showing one row of the data.

import { element } from "./elements.js";
import { zoom } from "./zoom.js";

const SMALL_PICTURE = 100; // pixels; smoothing would blur one as small as this
const LONG_TEXT = 80; // characters; a longer cell is read as a paragraph, and not in a table

/** `size` is that of a picture: "small" in a list, or "usual". */
export function contents(card, { autoplay = false, size = "usual" } = {}) {
  const guess = card.guess === null ? "" : `. The model guesses: ${card.guess}`;
  const why = card.is_drawn ? ", drawn at random" : "";
  const heading = element("p", { className: "quiet name" }, card.name + why + guess);
  const cells = card.cells.filter(([, text]) => !card.media || text !== card.name);
  return [heading, ...media(card, autoplay, size), ...shownCells(cells, card.texts, size === "small")];
}

/** Play a card's recording again, or zoom its picture. Say whether it has either. */
export function lookAgain(card) {
  const audio = card.querySelector("audio");
  if (audio) {
    audio.currentTime = 0;
    audio.play();
  }
  const picture = card.querySelector("img");
  if (picture) zoom(picture);
  return Boolean(audio ?? picture);
}

function media(card, autoplay, size) {
  const src = `media/${card.row}/${size}`;
  if (card.media === "sound") {
    return [element("audio", { src, controls: true, autoplay, preload: autoplay ? "auto" : "none" })];
  }
  if (!card.media) return [];
  const onload = ({ target }) => target.classList.toggle("small", target.naturalWidth < SMALL_PICTURE);
  const picture = element("img", { loading: "lazy", src, onload, alt: `The picture of ${card.name}` });
  picture.dataset.whole = `media/${card.row}/whole`;
  return [picture];
}

/** In a list, a card shows only its first lines, so there the text comes before the other cells. */
function shownCells(cells, textColumns, isInList) {
  if (cells.length === 1) return [paragraph(cells[0][1])];
  const isProse = ([name, text]) => text.length > (textColumns.includes(name) ? 0 : LONG_TEXT);
  const titled = ([name, text]) => [element("p", { className: "quiet" }, name), paragraph(text)];
  const line = ([name, text]) => element("tr", {}, element("th", {}, name), element("td", {}, text));
  const table = element("table", {}, ...cells.filter((cell) => !isProse(cell)).map(line));
  const prose = cells.filter(isProse);
  if (!isInList) return [table, ...prose.flatMap(titled)];
  return [...(prose.length === 1 ? [paragraph(prose[0][1])] : prose.flatMap(titled)), table];
}

const paragraph = (text) => element("p", { className: "text", dir: "auto" }, text);
