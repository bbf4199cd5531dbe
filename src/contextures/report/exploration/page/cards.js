// A row, in brief or in full.

import { content, nameOf } from "./content.js";
import { button, element, growingList } from "./elements.js";
import { inFull, isSound, outline, picture, playButton } from "./media.js";
import { openRow } from "./navigation.js";
import { soughtWords } from "./search.js";

const BRIEF_CELLS = 6;
const BRIEF_CELLS_BESIDE_TEXT = 2;
const BRIEF_CHARACTERS = 240;
const CHARACTERS_BEFORE_MATCH = 40;

const hasText = content.textColumn !== null;
export const arePictures = content.rows.some((row) => row.media && !isSound(row) && !hasText);

/** A list of rows, each of which opens on a click. Pictures make a contact sheet. */
export function rowList(rows, step, options = {}) {
  const kind = arePictures ? "sheet" : "rows";
  return growingList(kind, rows, step, (row) => rowButton(row, options));
}

/** The columns that `about` mentions come first. With `marks`, the search's words stand out. */
export function rowButton(row, options = {}) {
  const opener = button({ className: "row" }, () => openRow(row), inBrief(row, options));
  opener.dataset.row = row.row;
  if (arePictures) opener.title = nameOf(row);
  return isSound(row) ? element("div", { className: "sound" }, playButton(row), opener) : opener;
}

export function inBrief(row, { about = "", marks = false } = {}) {
  if (isSound(row)) return element("span", {}, outline(row), quiet(nameOf(row)));
  if (row.media && !hasText) return picture(row);
  const words = marks ? soughtWords() : [];
  const cells = element("span", { className: hasText ? "cells quiet" : "cells" });
  for (const column of briefColumns(about)) {
    const value = element("span", {}, ...marked(row.cells[column] || "–", words));
    cells.append(element("span", {}, quiet(`${content.columns[column]} `), value), " ");
  }
  if (!hasText) return cells.children.length ? cells : quiet(nameOf(row));
  const passage = excerpt(row.cells[content.textColumn] || "(empty)", words);
  const text = element("span", { className: "text", dir: "auto" }, ...marked(passage, words));
  return element("span", {}, row.media && picture(row), text, cells);
}

export function rowInFull(row) {
  const list = element("dl", {});
  for (const column of otherColumns()) {
    const value = element("dd", { dir: "auto" }, row.cells[column] || "–");
    list.append(element("dt", {}, content.columns[column]), value);
  }
  const words = hasText ? marked(row.cells[content.textColumn], soughtWords()) : [];
  const text = hasText && element("p", { className: "whole-text", dir: "auto" }, ...words);
  return element("div", { className: "full" }, row.media && inFull(row), text, list);
}

const quiet = (text) => element("span", { className: "quiet" }, text);

function otherColumns() {
  return [...content.columns.keys()].filter((column) => column !== content.textColumn);
}

function briefColumns(about) {
  const isMentioned = (column) => about.includes(content.columns[column]);
  const ordered = otherColumns().sort((first, second) => isMentioned(second) - isMentioned(first));
  return ordered.slice(0, hasText ? BRIEF_CELLS_BESIDE_TEXT : BRIEF_CELLS);
}

function patternOf(words) {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(`(${escaped.join("|")})`, "i");
}

/** The start of a text, or the part around the first of the words. */
function excerpt(text, words) {
  const found = words.length ? text.search(patternOf(words)) : 0;
  const isLate = found > 2 * CHARACTERS_BEFORE_MATCH;
  const start = isLate ? found - CHARACTERS_BEFORE_MATCH : 0;
  const end = start + BRIEF_CHARACTERS;
  return `${isLate ? "…" : ""}${text.slice(start, end)}${end < text.length ? "…" : ""}`;
}

function marked(text, words) {
  if (!words.length) return [text];
  const parts = text.split(patternOf(words));
  return parts.map((part, position) => (position % 2 ? element("mark", {}, part) : part));
}
