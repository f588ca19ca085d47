// Horizontal positions are percentages, so that a chart fits its card without measuring it.

import { h, svg } from "./dom.js";
import { clock, duration } from "./format.js";

const share = (fraction) => `${(100 * fraction).toFixed(2)}%`;

function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value) * power;
}

export const legend = (series) => h("div.legend", series.map(([key, label]) => h("span", h(`i.series-${key}`), label)));

/** Stacked bars. A bar is {time, values}, with a value for each [key, label] of series. */
export function barChart({ title, bars, series, format, ticks }) {
  const height = 140;
  const top = roundUp(Math.max(...bars.map((bar) => series.reduce((total, [key]) => total + (bar.values[key] ?? 0), 0))) || 1);
  const grid = [0, 0.5, 1].map((level) => {
    const y = height * (1 - level);
    return [svg("line", { x2: "100%", y1: y, y2: y }), svg("text", { x: -8, y: y + 4, "text-anchor": "end" }, level ? format(top * level) : "0")];
  });
  const stacks = bars.map((bar, i) => {
    const present = series.filter(([key]) => bar.values[key] > 0);
    const summary = [clock(bar.time), ...present.map(([key, label]) => `${label}: ${format(bar.values[key])}`)].join("\n");
    let y = height;
    const parts = present.map(([key]) => {
      const size = Math.max(1, (height * bar.values[key]) / top);
      y -= size;
      return svg(`rect.series-${key}`, { x: share(i / bars.length), width: share(0.8 / bars.length), y: y.toFixed(1), height: size.toFixed(1) });
    });
    return svg("g.bar", svg("title", summary), parts);
  });
  const withSeconds = bars.at(-1).time - bars[0].time < 30 * 60_000;
  const times = Array.from({ length: ticks }, (_, i) => {
    const at = i / (ticks - 1);
    const anchor = at === 0 ? "start" : at === 1 ? "end" : "middle";
    return svg("text", { x: share(at), y: height + 17, "text-anchor": anchor }, clock(bars[Math.round(at * (bars.length - 1))].time, withSeconds));
  });
  return h("div.chart", svg("svg", { height, role: "img", "aria-label": title }, grid, stacks, times));
}

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Run times as dots on a logarithmic axis. A strip is {key, label, source, seconds}. */
export function stripPlot(strips) {
  const rowHeight = 48;
  const height = strips.length * rowHeight;
  const logarithm = (seconds) => Math.log10(Math.max(seconds, 1e-6));
  const all = strips.flatMap((strip) => strip.seconds).map(logarithm);
  const low = Math.floor(Math.min(...all));
  const high = Math.max(Math.ceil(Math.max(...all)), low + 1);
  const x = (seconds) => share((logarithm(seconds) - low) / (high - low));
  const grid = Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)).map((seconds) => [
    svg("line", { x1: x(seconds), x2: x(seconds), y2: height }),
    svg("text", { x: x(seconds), y: height + 17, "text-anchor": "middle" }, duration(seconds)),
  ]);
  const rows = strips.map(({ key, label, source, seconds }, row) => {
    const y = (row + 0.5) * rowHeight;
    const middle = median(seconds);
    const scatter = (i) => (((i * 0.618 + 0.5) % 1) - 0.5) * 22;
    return svg(
      `g.series-${key}`,
      svg("text.name", { x: -144, y: y - 2 }, `${label} ${duration(middle)}`),
      svg("text", { x: -144, y: y + 13 }, `${seconds.length} ${source}`),
      seconds.map((value, i) => svg("circle", { cx: x(value), cy: (y + scatter(i)).toFixed(1), r: 3.5 }, svg("title", duration(value)))),
      svg("line.median", { x1: x(middle), x2: x(middle), y1: y - 16, y2: y + 16 }),
    );
  });
  const summary = strips.map(({ label, source, seconds }) => `${label}, ${source}: median ${duration(median(seconds))}`).join(". ");
  return h("div.chart.strips", svg("svg", { height, role: "img", "aria-label": summary }, grid, rows));
}
