import { get, hasToken } from "./api.js";
import { h, onAction, patch } from "./dom.js";
import { amount, duration, factor, plural } from "./format.js";
import { copy } from "./plan.js";
import { sqlBlock } from "./sql.js";
import { button, card, empty, manual, note, shapeLink } from "./widgets.js";

const none = { indexes: [], notes: [], added: [] };

/** The advice, or none where the proxy has none to give. Unless insisted on, it never asks for the token. */
export async function getAdvice(insist) {
  if (!insist && !hasToken()) return none;
  return get("advice").catch((error) => (error.status === 404 || error.status === 503 ? none : Promise.reject(error)));
}

export function adviceFor({ indexes, notes, added }, digest) {
  const helps = (index) => index.digests.includes(digest);
  return { indexes: indexes.filter(helps), notes: notes.filter((item) => item.digest === digest), added: added.filter(helps) };
}

/** What to do next, in a line. */
export function nextStep(shape, advice) {
  const { indexes: [index], notes: [first] } = adviceFor(advice, shape.digest);
  if (index) return `Add an index on ${index.table} (${index.columns.join(", ")}): ≈ ${factor(index.estimated_speedup)}, estimated.`;
  return first?.action ?? shape.unhelped.next;
}

const toCopy = (sql, label) => h("div.to-copy", sqlBlock(sql), button(label, "copy", sql, { class: "primary" }));

function indexAdvice(index, withShapes) {
  const costs = [`takes ≈ ${amount(index.estimated_bytes / 1e6)} MB`, index.slowed_write_calls > 0 && `slows ${plural(index.slowed_write_calls, "write")} a little`];
  return h(
    "div.body.stack",
    h("p", h("strong", `Add an index on ${index.table}. `), `Estimated, not measured: ≈ ${factor(index.estimated_speedup)} for ${plural(index.digests.length, "shape")}, `,
      `which would have saved ≈ ${duration(index.estimated_saved_seconds)}. It ${costs.filter(Boolean).join(" and ")}.`,
      index.needs_proxy && " It helps only with the proxy's rewrite."),
    toCopy(index.create, "Copy"),
    h("p.muted", "To undo it: ", h("code", index.drop), index.replaces.length > 0 && `. It extends ${index.replaces.join(" and ")}, which may then be needless.`),
    withShapes && h("div.chips", index.digests.map(shapeLink)),
  );
}

function noteAdvice({ digest, message, action, sql }, withShapes) {
  return h("div.body.stack", h("p", h("strong", message), " ", action, " ", withShapes && shapeLink(digest)), sql && toCopy(sql, "Copy"));
}

function addedIndex({ table, name, estimated_speedup: estimated, measured_speedup: measured, before_seconds: before, after_seconds: after }) {
  const gain = measured ? `measured ${factor(measured)}, from ${duration(before)} to ${duration(after)} a call` : "no call has been timed with it yet";
  return h("p.body", h("strong", `${name} on ${table} was added: `), `${gain}. The estimate was ≈ ${factor(estimated)}.`);
}

/** Each piece of advice, best first. Its view handles the copy action. */
export function adviceParts({ indexes, notes, added }, withShapes) {
  return [...indexes.map((index) => indexAdvice(index, withShapes)), ...notes.map((item) => noteAdvice(item, withShapes)), ...added.map(addedIndex)];
}

export function advice(root) {
  onAction(root, { copy });
  return async () => {
    const parts = adviceParts(await getAdvice(true), true);
    const body = parts.length ? h("div.advice", parts) : empty("No advice", "Where an index or a change to the application would save much time, it shows here.");
    patch(root, card("Advice", [note("The proxy never changes your schema"), manual("advice.md")], body));
  };
}
