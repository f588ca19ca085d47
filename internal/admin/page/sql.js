import { markChanges } from "./diff.js";
import { h } from "./dom.js";
import { layOut, tokenize } from "./tokens.js";

function coloured(token) {
  return token.kind === "name" || token.kind === "symbol" ? token.text : h(`span.${token.kind}`, token.text);
}

/** Renders tokens, with each run of changed ones inside one element of the given tag. */
function run(tokens, changeTag) {
  const line = h("span");
  let change = null;
  tokens.forEach((token, i) => {
    if (!token.changed) change = null;
    if (i > 0 && token.spaced) (change ?? line).append(" ");
    if (token.changed) change ??= line.appendChild(h(changeTag));
    (change ?? line).append(coloured(token));
  });
  return line;
}

function block(tokens, changeTag) {
  const lines = layOut(tokens).map((line) => h("span.line", h("span", "  ".repeat(line.indent)), run(line.tokens, changeTag)));
  return h("pre.sql", { tabindex: 0 }, lines);
}

export const sqlBlock = (sql) => block(tokenize(sql));

/** One line of SQL. A long select list gives way, since the tables tell statements apart. */
export function sqlLine(sql, room = 60) {
  const tokens = tokenize(sql.slice(0, 2000));
  let depth = 0;
  const from = tokens.findIndex((token) => {
    depth += (token.text === "(") - (token.text === ")");
    return depth === 0 && token.kind === "keyword" && token.key === "from";
  });
  let width = 0;
  const cut = tokens.findIndex((token) => (width += token.text.length + token.spaced) > room);
  if (cut > 0 && cut + 3 < from && tokens[0].key === "select") {
    const comma = tokens.slice(0, cut).findLastIndex((token) => token.text === ",");
    const kept = comma > 0 ? comma + 1 : cut;
    tokens.splice(kept, from - kept, { text: "…", kind: "comment", spaced: true });
  }
  return h("code", run(tokens.slice(0, 90)));
}

/** Two texts side by side, with what was taken out and put in marked. */
export function sqlDiff(before, after, titles = ["Before", "After"]) {
  const [old, fresh] = [tokenize(before), tokenize(after)];
  markChanges(old, fresh);
  return h("div.pair", h("div", h("h3", titles[0]), block(old, "del")), h("div", h("h3", titles[1]), block(fresh, "ins")));
}
