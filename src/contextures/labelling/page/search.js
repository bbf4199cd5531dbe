// The view in which rows are searched.

import { byId } from "./elements.js";
import { refreshRows, showRows, showRowsLike } from "./picking.js";
import { state } from "./state.js";
import { onOpening } from "./views.js";

byId("search-form").onsubmit = (event) => {
  event.preventDefault();
  showRows(byId("search"), event.submitter.value, { query: byId("query").value });
};
byId("like-this").onclick = () => state.current && showRowsLike(state.current.row);

onOpening("search", () => {
  byId("query").select();
  refreshRows();
});
document.addEventListener("shown", () => (byId("by-meaning").hidden = !state.reads_text));
