import { toast } from "./dialogs.js";
import { h } from "./dom.js";
import { amount, factor, plural, words } from "./format.js";
import { sqlBlock, sqlDiff } from "./sql.js";
import { button, card, chips, note, table } from "./widgets.js";

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast("Copied");
  } catch {
    toast("The browser allows copying only over HTTPS or on localhost");
  }
}

/** The statement, against its rewrite if it has one. Its view handles the copy action. */
export function textCard(text, plan, reason) {
  const copier = (sql) => button("Copy", "copy", sql, { class: "push" });
  if (!plan?.rewritten) {
    const why = [words(plan?.reason || reason || ""), plan?.declined].filter(Boolean).join(": ");
    return card("Left alone", note(why), h("div.body", sqlBlock(text)));
  }
  const estimate = plan.estimated_speedup > 0 && note(`The cost model expects ${factor(plan.estimated_speedup)}`);
  return card("What changes", estimate, h("div.body", sqlDiff(text, plan.rewritten, [["Original", copier(text)], ["Rewritten", copier(plan.rewritten)]])));
}

/** The cards that say how the optimizer got there. */
export function planCards(plan) {
  if (!plan) return [];
  return [stepsCard(plan), plan.joins.map((join, i) => joinCard(join, plan.joins.length > 1 ? ` ${i + 1}` : "")), readsCard(plan)];
}

function stepsCard({ steps, rules }) {
  if (steps.length === 0) return rules.length > 0 && card("Rules", null, h("div.body", chips(rules)));
  const step = ({ rule, detail, before, after }, i) =>
    h("details.step", h("summary", h("code", `${i + 1}. ${rule}`), note(detail)), h("div.body", before || after ? sqlDiff(before, after) : note("This step kept no text.")));
  return card("Rules, step by step", note(plural(steps.length, "step")), steps.map(step));
}

function joinCard(join, number) {
  const estimate = (value) => (value ? amount(value) : "–");
  const columns = [
    { title: "Table", cell: (row, i) => h("code", `${i + 1}. ${row.table}`) },
    { title: "Access", cell: (row) => row.access },
    { title: "Est. rows", style: "number", cell: (row) => estimate(row.rows) },
    { title: "Est. cost", style: "number", cell: (row) => estimate(row.cost) },
  ];
  const side = (title, tables, cost, used) =>
    tables.length > 0 && h("div", h("h3", cost ? `${title}, cost ${amount(cost)}` : title, used && h("span.badge.good", "in use")), table(columns, tables));
  const sides = [side("The server's own", join.server, join.server_cost, !join.applied)];
  if (JSON.stringify(join.chosen) !== JSON.stringify(join.server)) sides.push(side("The optimizer's best", join.chosen, join.chosen_cost, join.applied));
  return card(`Join plan${number}`, note(join.note), h("div.body.pair", sides));
}

function readsCard({ hints, tables, columns }) {
  const facts = [["Hints", hints], ["Tables", tables], ["Columns", columns]].filter(([, names]) => names.length > 0);
  return facts.length > 0 && card(hints.length ? "Hints, tables and columns" : "Tables and columns", null, h("dl.body.facts", facts.map(([title, names]) => [h("dt", title), h("dd", chips(names))])));
}
