import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { count, duration, elapsed, percent, plural } from "./format.js";
import { card, empty, manual, note, saving, table, tile } from "./widgets.js";

const mostShown = 200;

export function fleet(root) {
  return async (status) => {
    const found = await get("fleet").catch((error) => (error.status === 503 ? { problem: error.message } : Promise.reject(error)));
    if (found.problem) return patch(root, h("section.card", empty("The members are not known", found.problem)));
    if (!found.shared) return patch(root, h("section.card", empty("This proxy is on its own", "With --store, proxies share their proofs and controls. ", manual("fleets.md"))));
    // Those with a problem come first, so that a long list cannot hide them.
    const members = found.members.toSorted((a, b) => Boolean(b.problem) - Boolean(a.problem));
    const aside = note(members.length > mostShown ? `The first ${mostShown}; /api/fleet has all` : "As each last reported");
    patch(root, h("div.tiles", tiles(found)), card("Members", aside, table(columns(found.self, status.now), members.slice(0, mostShown))));
  };
}

function tiles({ members, totals }) {
  const troubled = members.filter((member) => member.problem).length;
  return [
    tile("Proxies", count(members.length), [plural(totals.connections, "connection"), troubled > 0 && h("span.warn", `, ${count(troubled)} relaying only`)]),
    tile("Time saved, measured", h(totals.measured_saved_seconds < 0 ? "span.bad" : "span.good", duration(totals.measured_saved_seconds)), `beside ${duration(totals.seconds)} spent on statements`),
    tile("Rewritten", percent(totals.rewritten, totals.statements), `${count(totals.rewritten)} of ${plural(totals.statements, "statement")}`),
    tile("Mismatches", h(totals.mismatch ? "span.bad" : "span.good", count(totals.mismatch)), `${count(totals.match)} equal, ${count(totals.inconclusive)} inconclusive`),
    tile("Budget used", duration(totals.comparing_seconds), "by comparisons of the last ten minutes"),
  ];
}

function columns(self, now) {
  const figure = (title, cell) => ({ title, style: "number", cell });
  const about = (member) => [`Planwright ${member.version}`, member.backend, member.server_version].filter(Boolean).join(" · ");
  return [
    {
      title: "Proxy",
      style: "fill",
      cell: (member) => [h("code", member.name), member.id === self && note(" this one"), h("div.statement", about(member)), member.problem && h("div.warn", member.problem)],
    },
    { title: "Mode", cell: (member) => member.mode },
    figure("Up", (member) => elapsed(member.started, now)),
    figure("Reported", (member) => `${elapsed(member.seen, now)} ago`),
    figure("Connections", (member) => count(member.connections)),
    figure("Statements", (member) => count(member.statements)),
    figure("Rewritten", (member) => percent(member.rewritten, member.statements)),
    figure("Time saved", (member) => saving("shadow", member.totals.measured_saved_seconds)),
  ];
}
