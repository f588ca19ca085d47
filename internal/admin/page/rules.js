import { get, send } from "./api.js";
import { report } from "./dialogs.js";
import { h, onAction, patch } from "./dom.js";
import { count } from "./format.js";
import { button, card, empty, note, nothing, table } from "./widgets.js";

const columns = [
  { title: "On", cell: ({ name, enabled }) => button("", enabled ? "off" : "on", name, { class: "switch", role: "switch", "aria-checked": String(enabled), "aria-label": name }) },
  { title: "Rule", style: "tight", cell: ({ name }) => h("a", { href: `#/shapes?${new URLSearchParams({ search: name })}`, title: "Show its shapes" }, h("code", name)) },
  { title: "", style: "fill", cell: ({ summary }) => summary },
  { title: "Statements rewritten", style: "number", cell: ({ firings }) => (firings ? count(firings) : nothing()) },
];

export function rules(root) {
  const set = (enabled) => (name) => report(send("PUT", `rules/${encodeURIComponent(name)}`, { enabled }), `${name} is ${enabled ? "on" : "off"}`);
  onAction(root, { on: set(true), off: set(false) });
  return async () => {
    const list = await get("rules").catch((error) => (error.status === 503 ? [] : Promise.reject(error)));
    const body = list.length ? table(columns, list) : empty("No rules", "This proxy only relays.");
    patch(root, card("Rules", note("A switch takes effect at once, for every connection"), body));
  };
}
