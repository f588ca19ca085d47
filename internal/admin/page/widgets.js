import { h, svg } from "./dom.js";
import { count, duration, factor, words } from "./format.js";
import { sqlLine } from "./sql.js";

/** Each state's colour and meaning. What clients get also depends on the mode: a shape's in_use tells. */
export const states = {
  promoted: ["good", "Shadow runs showed equal answers and a clear gain."],
  rewritten: ["good", "The optimizer expects a gain."],
  pinned: ["info", "An operator chose the rewrite, whatever the timings say."],
  proving: ["warn", "Shadow runs have not settled the rewrite yet."],
  rejected: ["muted", "Shadow runs showed no clear gain."],
  demoted: ["warn", "The rewrite turned slow."],
  quarantined: ["bad", "The rewrite did not give the original's answer."],
  blocked: ["info", "An operator ruled the rewrite out."],
  untouched: ["muted", "There is no rewrite in use."],
};

export const bases = {
  shadow: "measured side by side",
  live: "measured on clients' calls",
  estimate: "estimated, not measured",
};

export function badge(state) {
  const [tone, meaning] = states[state] ?? ["muted"];
  return h(`span.badge.${tone}`, { title: meaning }, state);
}

export const chips = (names) => h("div.chips", names.map((name) => h("span.chip.long", name)));
export const card = (title, aside, ...body) => h("section.card", h("header", h("h2", title), aside), body);
export const note = (text) => h("span.muted", text);
export const empty = (title, ...advice) => h("p.empty", h("strong", title), h("span", advice));
export const tile = (title, value, detail) => h("div.card.tile", h("h3", title), h("strong", value), h("p", detail));
export const button = (label, action, value, more = {}) => h("button", { type: "button", "data-action": action, value, ...more }, label);
export const manual = (page) => h("a.manual-link", { href: `manual/${page}`, target: "_blank" }, "Manual");
export const shapeLink = (digest) => h("a.chip", { href: `#/shapes/${encodeURIComponent(digest)}` }, digest);
export const nothing = () => h("span.muted", "–");

/** A column has a title, a class, and a function from a row to its cell. */
export function table(columns, rows) {
  const head = columns.map(({ title, style = "", sorted }) => h(`th.${style}`, { scope: "col", "aria-sort": sorted }, title));
  const body = rows.map((row, i) => h("tr", columns.map(({ style = "", cell }) => h(`td.${style}`, cell(row, i)))));
  return h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

function meter(value, largest, tone = "") {
  const width = largest > 0 ? Math.max(0, (100 * value) / largest) : 0;
  return svg(`svg.meter.${tone}`, { "aria-hidden": "true" }, svg("rect", { x: `${100 - width}%`, width: `${width}%`, height: 4, rx: 2 }));
}

/** An estimate never looks like a measurement. */
function onBasis(basis, text, gains) {
  if (basis === "estimate") return h("span.muted", { title: bases.estimate }, `≈ ${text}`);
  return h(gains ? "span.good" : "span.bad", { title: bases[basis] }, text);
}

export const speedup = (shape) => (shape.speedup ? onBasis(shape.basis, factor(shape.speedup), shape.speedup >= 1) : nothing());
export const saving = (basis, seconds) => (seconds ? onBasis(basis, duration(seconds), seconds > 0) : nothing());

export const familyAddress = (family) => `#/shapes?family=${encodeURIComponent(family)}`;

function databasesOf({ database, databases, states: counts }) {
  if (databases > 1) return `${count(databases)} databases: ${Object.entries(counts).map(([state, n]) => `${count(n)} ${state}`).join(", ")}`;
  return database === "*" ? "all databases" : database;
}

/** With next, which words the next step, an unhelped shape also says why. */
function statementCell(shape, room, next) {
  const link = h("a.statement", { href: shape.databases > 1 ? familyAddress(shape.family) : `#/shapes/${encodeURIComponent(shape.digest)}`, title: shape.text.slice(0, 600) }, sqlLine(shape.text, room));
  if (next && shape.unhelped) return [link, h("p.cause", h("span", shape.unhelped.why), h("span.next", next(shape), " ", manual(shape.unhelped.manual)))];
  const changes = new Set([...(shape.proposed ? ["proposal"] : []), ...shape.rules, ...shape.hints.map((hint) => hint.replace(/\(.*/s, ""))]);
  const about = [databasesOf(shape), !Object.hasOwn(states, shape.obstacle) && words(shape.obstacle), [...changes].join(", ")];
  return [link, h("div.statement", about.filter(Boolean).join(" · "))];
}

function checksCell(shape) {
  const title = `${count(shape.match)} match, ${count(shape.mismatch)} mismatch, ${count(shape.inconclusive)} inconclusive`;
  if (shape.mismatch) return h("strong.bad", { title }, `${count(shape.mismatch)} differed`);
  if (shape.match) return h("span", { title }, `${count(shape.match)} equal`);
  return shape.inconclusive ? h("span.muted", { title }, `${count(shape.inconclusive)} unsure`) : nothing();
}

/** The columns that lists of shapes choose from. Bars are scaled to the given shapes. */
export function shapeColumns(shapes, room, next) {
  const figure = (title, cell) => ({ title, style: "number", cell });
  const withMeter = (field, tone, text, basis) => {
    const largest = Math.max(...shapes.map((shape) => shape[field]));
    return (shape) => [text(shape[basis], shape[field]), shape[field] > 0 && meter(shape[field], largest, shape[basis] === "estimate" ? "" : tone)];
  };
  return {
    statement: { title: "Statement", style: "fill", cell: (shape) => statementCell(shape, room, next) },
    state: { title: "State", cell: (shape) => badge(shape.state) },
    calls: figure("Calls", (shape) => count(shape.calls)),
    mean: figure("Mean", (shape) => (shape.calls ? duration(shape.seconds / shape.calls) : nothing())),
    time: figure("Time spent", withMeter("seconds", "", (_, seconds) => duration(seconds))),
    speedup: figure("Speedup", speedup),
    saved: figure("Time saved", withMeter("saved_seconds", "good", saving, "saved_basis")),
    potential: figure("Would save", withMeter("potential_seconds", "good", saving, "basis")),
    mismatch: figure("Checks", checksCell),
  };
}
