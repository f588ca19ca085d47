import { adviceFor, adviceParts, getAdvice } from "./advice.js";
import { get, send } from "./api.js";
import { stripPlot } from "./charts.js";
import { ask, report } from "./dialogs.js";
import { h, onAction, patch } from "./dom.js";
import { count, duration, moment, percent } from "./format.js";
import { copy, planCards, textCard } from "./plan.js";
import { proposals } from "./proposals.js";
import { searchCard } from "./search.js";
import { sqlLine } from "./sql.js";
import { badge, bases, button, card, empty, familyAddress, manual, note, nothing, saving, speedup, states, table, tile } from "./widgets.js";

// Blocking and proving are always safe, so they ask no question.
const controls = {
  pin: { label: "Pin", done: "Pinned", effect: "Clients get the rewrite whatever the timings say, in rewrite and auto mode." },
  block: { label: "Block", done: "Blocked: clients get the original", effect: "Clients get the original until the shape is reset." },
  prove: { label: "Prove", done: "It goes first", effect: "Its next call is compared before all others, outside the budget." },
  reset: { label: "Reset", done: "Reset", effect: "The shape's verdicts and any pin, block or quarantine are forgotten, and it starts afresh." },
};

const everywhere = {
  block: { label: "Block in all", done: "Blocked in all databases", effect: "Clients of every database get the original, also of those yet to come." },
  reset: { label: "Reset for all", done: "Reset for all databases", effect: "The block and the quarantines that cover every database are lifted. Each database keeps its own." },
};

export function shape(root, digest) {
  const path = `queries/${encodeURIComponent(digest)}`;
  const [top, text, proposed, evidence, searched, plan] = ["div.stack", "div.stack", "div.stack", "div.columns", "div.stack", "div.stack"].map((part) => root.appendChild(h(part)));
  const showProposals = proposals(proposed, path);
  let shownPlan, shownText;
  onAction(root, {
    copy,
    async everywhere(name) {
      const { label, done, effect } = everywhere[name];
      if (name === "block" || (await ask(`${label}?`, label, h("p.statement", sqlLine(shownText)), h("p", effect)))) report(send("POST", `${path}/${name}?databases=all`), done);
    },
    async control(name) {
      const { label, done, effect } = controls[name];
      if (name === "block" || name === "prove" || (await ask(`${label} shape ${digest}?`, label, h("p.statement", sqlLine(shownText)), h("p", effect)))) report(send("POST", `${path}/${name}`), done);
    },
  });
  return async () => {
    const detail = await get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (!detail) return patch(top, h("section.card", empty("No such shape", "It has not run, or it made room for others. ", h("a", { href: "#/shapes" }, "Show all shapes"))));
    shownText = detail.text;
    patch(top, heading(detail), tiles(detail), nextCard(detail, adviceFor(await getAdvice(), digest)));
    showProposals(detail);
    patch(evidence, latencyCard(detail), historyCard(detail));
    patch(searched, searchCard(detail.search));
    // Diffs are costly to make, and seldom change.
    const latestPlan = JSON.stringify([detail.text, detail.plan, detail.reason, detail.in_use]);
    if (latestPlan === shownPlan) return;
    shownPlan = latestPlan;
    patch(text, textCard(detail.text, detail.plan, detail.reason, detail.in_use));
    patch(plan, planCards(detail.plan, detail.in_use));
  };
}

function heading({ digest, database, family, state, plan, in_use: inUse, proof, proof_due: due }) {
  const pointless = { pin: state === "pinned" || !plan?.rewritten, block: state === "blocked" || !plan?.rewritten, prove: !["proving", "rejected", "demoted", "rewritten"].includes(state), reset: state === "untouched" };
  const buttons = Object.entries(controls).map(([name, { label, effect }]) => button(label, "control", name, { title: effect, disabled: pointless[name] }));
  const forAll = database !== "*" && Object.entries(everywhere).map(([name, { label, effect }]) => button(label, "everywhere", name, { title: effect, disabled: !plan?.rewritten && state !== "blocked" }));
  const place = [database && `In ${database === "*" ? "all databases" : database} `, h("a", { href: familyAddress(family) }, "(each database)"), ". "];
  const clients = h("strong", inUse ? "Clients get the rewrite." : "Clients get the original.");
  const alone = plan?.proposed && " It is an operator's proposal, and rests on evidence alone.";
  return h(
    "div.row",
    h("div", h("div.row", h("h1", `Shape ${digest}`), badge(state)), h("p.muted", place, clients, " ", state !== "untouched" && states[state]?.[1], alone), proof && h("p.muted", proof, due && ` The budget allows its next comparison at about ${moment(due)}.`)),
    h("div.buttons.push", buttons, forAll),
  );
}

function nextCard({ unhelped }, advice) {
  const parts = adviceParts(advice);
  if (!unhelped) return parts.length > 0 && card("Advice", manual("advice.md"), h("div.advice", parts));
  const next = advice.indexes.length + advice.notes.length === 0 && h("strong", unhelped.next);
  return card("Why it is not helped, and what to do", manual(unhelped.manual), h("div.advice", h("p.body", unhelped.why, " ", next), parts));
}

function tiles(detail) {
  const { calls, rewritten_calls: rewritten, errors, fallbacks, seconds, match, mismatch, inconclusive, basis } = detail;
  const aboutCalls = [`${percent(rewritten, calls)} rewritten`, errors && `${count(errors)} failed`, fallbacks && `${count(fallbacks)} fell back`];
  const compared = match + mismatch + inconclusive > 0;
  return h(
    "div.tiles",
    tile("Calls", count(calls), aboutCalls.filter(Boolean).join(", ")),
    tile("Time spent", duration(seconds), `${duration(seconds / Math.max(calls, 1))} a call, since ${moment(detail.first_seen)}`),
    tile("Speedup", speedup(detail), bases[basis] ?? "nothing to compare yet"),
    !rewritten && detail.potential_seconds > 0
      ? tile("Would have saved", saving(basis, detail.potential_seconds), bases[basis])
      : tile("Time saved", saving(detail.saved_basis, detail.saved_seconds), bases[detail.saved_basis] ?? "nothing so far"),
    compared
      ? tile("Mismatches", h(mismatch ? "span.bad" : "span.good", count(mismatch)), `${count(match)} equal, ${count(inconclusive)} inconclusive`)
      : tile("Mismatches", nothing(), "no answers compared yet"),
  );
}

function latencyCard(detail) {
  const shadowed = (field) => detail.comparisons.map((comparison) => comparison[field]).filter((seconds) => seconds > 0);
  const strips = [
    { key: "original", label: "Original", source: "from clients", seconds: detail.original_seconds },
    { key: "rewritten", label: "Rewritten", source: "from clients", seconds: detail.rewritten_seconds },
    { key: "original", label: "Original", source: "from shadow runs", seconds: shadowed("original_seconds") },
    { key: "rewritten", label: "Rewritten", source: "from shadow runs", seconds: shadowed("rewritten_seconds") },
  ].filter((strip) => strip.seconds.length > 0);
  if (strips.length === 0) return card("Latency", null, empty("No timings yet", "Calls that succeed are plotted here."));
  return card("Latency", note("The latest runs and their median, on a logarithmic scale"), stripPlot(strips));
}

function historyCard({ comparisons, changes, plan }) {
  const events = [...comparisons, ...changes].sort((a, b) => Date.parse(a.time) - Date.parse(b.time)).reverse();
  if (events.length === 0) {
    const advice = plan?.rewritten ? "Both texts are run and compared in shadow and auto mode, and in rewrite mode once shadow.sample is above 0." : "Only a shape with a rewrite has two answers to compare.";
    return card("Verdicts", null, empty("Not compared yet", advice));
  }
  const tones = { match: "good", mismatch: "bad", inconclusive: "muted" };
  const timings = ({ original_seconds: before, rewritten_seconds: after }) => before > 0 && after > 0 && `${duration(before)} → ${duration(after)}`;
  const columns = [
    { title: "Time", style: "tight", cell: (event) => note(moment(event.time)) },
    { title: "Event", cell: (event) => (event.state ? badge(event.state) : h(`span.${tones[event.verdict]}`, event.verdict)) },
    { title: "Evidence", style: "fill", cell: (event) => event.evidence ?? [timings(event), event.reason].filter(Boolean).join("; ") },
  ];
  return card("Verdicts", note("Comparisons and changes of state, newest first"), h("div.history", { tabindex: 0 }, table(columns, events)));
}
