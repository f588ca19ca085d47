import { barChart, legend } from "./charts.js";
import { h } from "./dom.js";
import { amount, duration, sum } from "./format.js";
import { button, card } from "./widgets.js";

const outcomes = [["rewritten", "Rewritten"], ["held", "Held back"], ["fallback", "Fell back"], ["left_alone", "Left alone"], ["relayed", "Relayed"]];
const [fewestBars, mostBars] = [15, 75];

export const statements = (counts) => sum(outcomes.map(([key]) => counts[key]));

/** Turns running counts into rates per bar. Bars are tied to the clock, so that they hold still. */
function toBars(all, interval) {
  const points = all.slice(Math.max(all.findLastIndex((point) => statements(point) === 0), 0));
  const width = interval * Math.ceil(points.length / mostBars);
  const slotOf = (point) => Math.floor(Date.parse(point.time) / width);
  const spans = new Map();
  points.slice(1).forEach((to, i) => spans.set(slotOf(to), { from: spans.get(slotOf(to))?.from ?? points[i], to }));
  const last = slotOf(points.at(-1));
  const length = Math.min(Math.max(last - slotOf(points[0]), fewestBars), 2 * mostBars);
  return Array.from({ length }, (_, i) => {
    const slot = last - length + 1 + i;
    return { time: slot * width, values: spans.has(slot) ? rates(spans.get(slot)) : {} };
  });
}

function rates({ from, to }) {
  const seconds = Math.max((Date.parse(to.time) - Date.parse(from.time)) / 1000, 1);
  const values = Object.fromEntries(outcomes.map(([key]) => [key, (to[key] - from[key]) / seconds]));
  values.mean = (to.backend_seconds - from.backend_seconds) / Math.max(statements(to) - statements(from), 1);
  return values;
}

export function trafficCards(traffic, range) {
  const bars = range === "day" ? toBars([...traffic.day, traffic.recent.at(-1)], 288_000) : toBars(traffic.recent, 2000);
  const tabs = [["recent", "10 min"], ["day", "24 h"]].map(([key, label]) => button(label, "range", key, { "aria-pressed": String(key === range) }));
  const [rate, mean] = ["Statements per second", "Mean time on the backend"];
  return h(
    "div.charts",
    card(rate, [legend(outcomes), h("div.tabs.push", tabs)], barChart({ title: rate, bars, series: outcomes, format: amount, ticks: 4 })),
    card(mean, null, barChart({ title: mean, bars, series: [["mean", "Mean"]], format: duration, ticks: 2 })),
  );
}
