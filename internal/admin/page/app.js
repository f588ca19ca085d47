import { advice } from "./advice.js";
import { get, hasToken, Refusal, send, setToken } from "./api.js";
import { ask, dismiss, report } from "./dialogs.js";
import { byId, h, patch } from "./dom.js";
import { explain } from "./explain.js";
import { fleet } from "./fleet.js";
import { elapsed, plural } from "./format.js";
import { overview } from "./overview.js";
import { rules } from "./rules.js";
import { shape } from "./shape.js";
import { shapes } from "./shapes.js";

// A view builds itself in its root, and returns the function that brings it up to date.
const views = { overview, shapes, shape, advice, rules, fleet, explain };
const interval = 2000;
const modes = {
  passthrough: "Every statement goes to the server as it came.",
  shadow: "Clients get the original. Rewrites are compared on the side.",
  auto: "A rewrite is used once shadow runs show equal answers and a clear gain.",
  rewrite: "A rewrite is used as soon as the optimizer expects a gain.",
};

let current, mode, timer, busy, wanted;

/** Takes the token from a printed link, and out of the address bar. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", "#/");
  setToken(token);
}

function route() {
  takeToken();
  dismiss();
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/);
  const [first, digest] = path.split("/");
  const name = first === "shapes" && digest ? "shape" : Object.hasOwn(views, first) && first !== "shape" ? first : "overview";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.view.split(" ").includes(name) ? "page" : null;
  const root = h("div.stack");
  byId("view").replaceChildren(root);
  byId("view").focus({ preventScroll: true });
  scrollTo(0, 0);
  current = { name, scroll: history.state?.scroll, update: views[name](root, digest, new URLSearchParams(query)) };
  update();
}

/** Runs one update at a time, so that a slow answer cannot overwrite a newer one. */
async function update(routine) {
  wanted = true;
  if (busy) return;
  busy = true;
  clearTimeout(timer);
  let again = true;
  while (wanted) {
    wanted = false;
    try {
      const status = await get("status");
      showStatus(status);
      // Rows must not move from under the keyboard or the pointer.
      const held = document.querySelector("a.statement:focus-visible") || (routine === true && !wanted && document.querySelector("tbody:hover a.statement"));
      routine = false;
      if (!held) await updateView(current, status);
    } catch (error) {
      again = showFault(error);
    }
  }
  busy = false;
  // A hidden tab still counts quarantined shapes in its title.
  if (again) timer = setTimeout(update, document.hidden ? 15 * interval : interval, true);
}

/** A view that Back has returned to gets its scroll position once it has its rows. */
async function updateView(view, status) {
  await view.update(status);
  if (view === current && view.scroll) scrollTo(0, view.scroll);
  view.scroll = 0;
}

function keepScroll(event) {
  if (event.target.closest("a[href^='#']")) history.replaceState({ scroll: scrollY }, "");
}

function showStatus(status) {
  mode = status.mode;
  document.body.classList.remove("stale");
  const server = [{ mysql: "MySQL", mariadb: "MariaDB", vitess: "Vitess over MySQL" }[status.flavor], status.server_version.match(/^[\d.]*/)[0]].filter(Boolean).join(" ");
  patch(byId("backend"), server ? `${server} at ` : "Backend ", h("code", status.backend));
  patch(byId("mode"), h("span.muted", "Mode "), h("strong", mode));
  byId("mode").hidden = !mode;
  const quarantined = status.totals.states.quarantined ?? 0;
  document.title = quarantined ? `(${quarantined}) Planwright` : "Planwright";
  patch(
    byId("alerts"),
    status.unreachable && h("p.alert.bad", h("strong", "Clients are not being served: "), status.unreachable),
    status.problem && !status.unreachable && h("p.alert.warn", h("strong", status.optimizing ? "Not stored: " : "Relaying only: "), status.problem),
    !status.problem && !status.unreachable && !status.ready && h("p.alert.info", "Reading the catalog and sampling tables. Statements are relayed meanwhile."),
    quarantined > 0 && current.name === "shapes" && h("p.alert.bad", h("a", { href: "#/shapes?state=quarantined" }, `${plural(quarantined, "shape")} quarantined`)),
  );
  const statistics = status.statistics_time && `statistics ${elapsed(status.statistics_time, status.now)} old`;
  const facts = [`Planwright ${status.version}`, `up ${elapsed(status.started, status.now)}`, statistics, `tracing ${status.tracing ? "on" : "off"}`];
  patch(byId("footer"), facts.filter(Boolean).join(" · "), " · ", h("a", { href: "manual/getting-started.md" }, "manual"), " · ", h("a", { href: "metrics" }, "metrics"), " · keys: / search, j and k move through a list");
}

/** Shows why an update failed, and returns whether trying again could help. */
function showFault(error) {
  if (error.status === 401) return false;
  document.body.classList.add("stale");
  const message = error instanceof Refusal ? error.message : `The proxy does not answer (${error.message}). Trying again.`;
  patch(byId("alerts"), h("p.alert.bad", message));
  return true;
}

function showSignIn() {
  if (document.querySelector(".sign-in")) return;
  const token = h("input", { type: "password", name: "token", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password", "aria-label": "Admin token" });
  const form = h(
    "form.card.stack.sign-in",
    h("h1", "Admin token"),
    hasToken() && h("p.bad", "That token was not accepted. Unless admin.token is set, it changes at each start."),
    h("p.muted", "Run ", h("code", "proxy control token"), " as the proxy's user, and enter what it prints. It is kept until this tab is closed."),
    token,
    h("button.primary", "Continue"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(token.value.trim());
    route();
  });
  document.body.classList.remove("stale");
  patch(byId("alerts"));
  byId("view").replaceChildren(form);
  token.focus();
}

async function changeMode() {
  const choices = Object.entries(modes).map(([value, meaning]) =>
    h("label.choice", h("input", { type: "radio", name: "mode", value, checked: value === mode, autofocus: value === mode }), h("strong", value), h("span.muted", meaning)),
  );
  const chosen = (await ask("Change the mode", "Change", ...choices))?.get("mode");
  if (chosen && chosen !== mode) report(send("PUT", "mode", { mode: chosen }), `The mode is now ${chosen}`);
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  if (event.key === "/") {
    event.preventDefault();
    if (current.name !== "shapes") {
      history.pushState(null, "", "#/shapes");
      route();
    }
    document.querySelector("input[type=search]")?.focus();
  } else if (event.key === "j" || event.key === "k") {
    const links = [...document.querySelectorAll("a.statement")];
    links[Math.max(links.indexOf(document.activeElement) + (event.key === "j" ? 1 : -1), 0)]?.focus();
  }
}

byId("mode").addEventListener("click", changeMode);
history.scrollRestoration = "manual";
addEventListener("click", keepScroll);
addEventListener("keydown", onKey);
addEventListener("hashchange", route);
addEventListener("refresh", update);
addEventListener("unauthorized", showSignIn);
addEventListener("visibilitychange", () => document.querySelector(".sign-in") || update());
route();
