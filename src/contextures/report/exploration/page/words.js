// Numbers, as the page words them.

export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function percent(share) {
  if (share > 0 && share < 0.001) return "under 0.1%";
  return `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
}
