// Colours for kinds, which only need to differ, and for amounts, which run from light to dark.

// prettier-ignore
const KINDS = [
  "#3b6fb6", "#ee8a2b", "#3f9c55", "#d6474b", "#8e63c0", "#1fa9b8", "#e377b5", "#a8ad2a",
  "#94603f", "#23407e", "#f0bd2e", "#1d6b52", "#962a55", "#b79be0", "#7db8e8", "#f29a8d",
  "#84cc7a", "#c79a62", "#5b3b8c", "#b8500f",
];
// Viridis, without its palest end, which is lost on white.
const AMOUNTS = ["#d8d219", "#7ad151", "#2fb47c", "#21918c", "#2f6c8e", "#414487", "#440154"];

export const NO_COLOUR = "#aab1bd";
export const DIMMED = "#e4e7ec";

export const colourOfKind = (position) => KINDS[position % KINDS.length];

/** With more places than colours, each takes the colour that is only used furthest from it. */
export function coloursOfPlaces(places) {
  const colours = [];
  places.forEach(({ x = 0, y = 0 }, position) => {
    const gaps = KINDS.map(() => Infinity);
    places.slice(0, position).forEach((other, earlier) => {
      const gap = Math.hypot(x - (other.x ?? 0), y - (other.y ?? 0));
      gaps[colours[earlier]] = Math.min(gaps[colours[earlier]], gap);
    });
    colours.push(gaps.indexOf(Math.max(...gaps)));
  });
  return colours.map(colourOfKind);
}

export function colourOfAmount(position, count) {
  return AMOUNTS[Math.round((position * (AMOUNTS.length - 1)) / Math.max(count - 1, 1))];
}
