// A card for each group of the current level: its name, its size and its typical rows.

import { rowList } from "./cards.js";
import { content, rowsAt } from "./content.js";
import { badge, button, byId, element, growingList } from "./elements.js";
import { colourOfGroup } from "./legend.js";
import { openGroup } from "./navigation.js";
import { state, watch } from "./state.js";
import { counted, percent } from "./words.js";

const GROUPS_AT_A_TIME = 12;

export function showGroups() {
  watch(["level"], () => {
    const groups = [...content.levels[state.level].entries()];
    byId("group-cards").replaceChildren(growingList("cards", groups, GROUPS_AT_A_TIME, card));
  });
}

function card([entry, group]) {
  const name = button({ dir: "auto", title: "Show on the map" }, () => openGroup(entry), group.name);
  const size = `${counted(group.size, "row")}, ${percent(group.size / content.nRows)}`;
  const isNumbered = state.level === content.chosenLevel && !/group \d+\)?$/i.test(group.name);
  const made = element(
    "article",
    { className: "card group" },
    element("h3", {}, name, group.change && badge(group.change)),
    element("p", { className: "quiet" }, size, isNumbered && ` · group ${group.number}`),
    group.fit && element("p", { className: "quiet" }, group.fit),
    rowList(rowsAt(group.typical), group.typical.length, { about: group.name }),
  );
  made.style.borderTopColor = colourOfGroup(group);
  return made;
}
