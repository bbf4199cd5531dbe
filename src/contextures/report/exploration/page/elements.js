// The user's data only ever goes into the page as text: through `element`, or as `textContent`.

export const byId = (id) => document.getElementById(id);

/** Children that are null, false or empty are left out. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function button(properties, action, ...children) {
  return element("button", { type: "button", onclick: action, ...properties }, ...children);
}

export function swatch(colour) {
  const made = element("span", { className: "swatch" });
  made.style.background = colour;
  return made;
}

export const badge = (text) => element("span", { className: "badge" }, text);

/** A list that shows `step` of the items at a time, with a button for more. */
export function growingList(className, items, step, show) {
  const list = element("ul", { className });
  const more = button({ className: "more" }, () => {
    const firstNew = list.children.length;
    grow();
    list.children[firstNew].querySelector("button")?.focus();
  });
  function grow() {
    const next = items.slice(list.children.length, list.children.length + step);
    list.append(...next.map((item) => element("li", {}, show(item))));
    const left = items.length - list.children.length;
    more.textContent = `Show more (${left.toLocaleString("en")} left)`;
    more.hidden = left === 0;
  }
  grow();
  return element("div", {}, list, more);
}
