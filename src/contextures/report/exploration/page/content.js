// What Python wrote into the page: see content.py. A row is referred to by its place in `rows`.

const read = (id) => JSON.parse(document.getElementById(id).textContent);

export const content = read("content");
export const figure = read("figure");
export const rows = content.rows;

export const rowsAt = (places) => places.map((place) => rows[place]);

export function groupOf(row, level) {
  return content.levels[level][row.groups[level]];
}

export function nameOf(row) {
  return row.id || `Row ${row.row}`;
}
