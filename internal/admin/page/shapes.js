import { findShapes } from "./api.js";
import { refresh } from "./dialogs.js";
import { h, onAction, patch } from "./dom.js";
import { count, plural } from "./format.js";
import { button, empty, shapeColumns, states, table } from "./widgets.js";

// The server sorts, searches and pages, so the page's work does not grow with the shapes.
const limit = 50;
const filters = {
  in_use: [["", "Rewritten or not"], ["true", "Getting the rewrite"], ["false", "Getting the original"]],
  fold: [["", "Each database"], ["databases", "Databases folded"]],
  state: [["", "All states"], ...Object.keys(states).map((state) => [state, state])],
};

export function shapes(root, _, parameters) {
  const query = { search: "", in_use: "", state: "", fold: "", sort: "time", order: "desc", offset: 0, ...Object.fromEntries(parameters) };
  const change = (changes) => {
    Object.assign(query, { offset: 0 }, changes);
    history.replaceState(null, "", `#/shapes?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`);
    refresh();
  };
  const list = h("section.card");
  root.append(toolbar(query, change), list);
  onAction(list, {
    sort: (sort) => change({ sort, order: sort === query.sort && query.order === "desc" ? "asc" : "desc" }),
    page: (offset) => change({ offset: Number(offset) }),
  });
  return async (status) => {
    const found = await findShapes({ ...query, limit });
    if (found.total > 0 && found.shapes.length === 0) return change({});
    patch(list, found.total ? [shapeTable(found.shapes, query, status), pager(found, Number(query.offset), status)] : noShapes(query));
  };
}

function toolbar(query, change) {
  const search = h("input", { type: "search", value: query.search, "aria-label": "Search", placeholder: "Search by table, rule, reason or digest   ( / )" });
  search.addEventListener("input", () => change({ search: search.value }));
  const selects = Object.entries(filters).map(([key, options]) => {
    const known = options.some(([value]) => value === query[key]);
    const shown = known ? options : [...options, [query[key], "Several"]];
    const select = h("select", { "aria-label": key }, shown.map(([value, label]) => h("option", { value, selected: value === query[key] }, label)));
    select.addEventListener("change", () => change({ [key]: select.value }));
    return select;
  });
  const narrowed = (query.family || query.database) && h("a", { href: "#/shapes" }, "Show all shapes");
  return h("div.row.toolbar", search, selects, narrowed);
}

function shapeTable(found, query, status) {
  const columns = shapeColumns(found, 36, query.in_use === "false" && ((shape) => shape.unhelped.next));
  const anyHeld = status.statements.held > 0 || query.sort === "potential";
  const sortable = ["calls", "mean", "time", "speedup", "saved", ...(anyHeld ? ["potential"] : []), "mismatch"].map((key) => ({
    ...columns[key],
    title: button(columns[key].title, "sort", key),
    sorted: key === query.sort && (query.order === "asc" ? "ascending" : "descending"),
  }));
  return table([columns.statement, columns.state, ...sortable], found);
}

function pager({ shapes: found, total }, offset, { totals }) {
  const dropped = totals.dropped_shapes > 0 ? `; ${count(totals.dropped_shapes)} minor ones made room for others` : "";
  return h(
    "div.row.pager",
    h("span.muted", `${count(offset + 1)}–${count(offset + found.length)} of ${plural(total, "shape")}${dropped}`),
    h("span.muted.push", "≈ marks an estimate"),
    total > limit && [
      button("Previous", "page", Math.max(offset - limit, 0), { disabled: offset === 0 }),
      button("Next", "page", offset + limit, { disabled: offset + limit >= total }),
    ],
  );
}

function noShapes({ search, in_use: inUse, state }) {
  if (search || inUse || state) return empty("No shape matches", "Literals are not kept, so search for a table, a column, a rule or a digest. ", h("a", { href: "#/shapes" }, "Show all"));
  return empty("No shapes yet", "A shape is a query with its literals taken out. Each one that passes through the proxy gets a line here.");
}
