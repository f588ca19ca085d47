const significant = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const count = (n) => (n < 1e6 ? whole : compact).format(n);
export const amount = (n) => (n < 1000 ? significant : compact).format(n);
export const plural = (n, noun, many = `${noun}s`) => `${count(n)} ${n === 1 ? noun : many}`;
export const words = (name) => name.replaceAll("_", " ");
export const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

export function percent(part, total) {
  const share = total > 0 ? (100 * part) / total : 0;
  return share > 0 && share < 0.1 ? "<0.1%" : `${share.toFixed(share > 0 && share < 10 ? 1 : 0)}%`;
}

export function factor(n) {
  return `${n >= 100 ? count(n) : n.toFixed(n < 1 ? 2 : 1)}×`;
}

const units = [["d", 86400, 2], ["h", 3600, 2], ["min", 60, 2], ["s", 1, 0.9995], ["ms", 1e-3, 0.9995], ["µs", 1e-6, 0]];

export function duration(seconds) {
  if (!seconds) return "0 s";
  const [unit, size] = units.find(([, size, from]) => Math.abs(seconds) >= size * from);
  return `${significant.format(seconds / size).replace("-", "−")} ${unit}`;
}

export function clock(time, withSeconds = true) {
  return new Date(time).toLocaleTimeString("en-GB", { timeStyle: withSeconds ? "medium" : "short" });
}

/** The time of day, with the date unless it is today's. */
export function moment(time) {
  const date = new Date(time);
  if (date.toDateString() === new Date().toDateString()) return clock(time);
  return `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${clock(time)}`;
}

export function elapsed(from, to) {
  const seconds = Math.max(0, (new Date(to) - new Date(from)) / 1000);
  const [unit, size] = units.slice(0, 3).find(([, size, least]) => seconds >= size * least) ?? ["s", 1];
  return `${Math.floor(seconds / size)} ${unit}`;
}
