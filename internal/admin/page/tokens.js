// Splits SQL into tokens and lines for display. It needs to be pleasant, not exact.

const keywords = new Set(
  `all and any as asc between binary by case collate cross current date day desc distinct div dual else end escape except
  exists false following for force from group having ignore in index inner intersect interval is join lateral left like
  limit lock month natural not null offset on or order outer over partition preceding range recursive regexp right rollup
  row rows select set share statement straight_join then true unbounded union update use using values when where window with xor`.split(/\s+/),
);
const clauses = new Set("select from where group having window order limit union intersect except".split(" "));
const joinWords = new Set("join inner left right cross natural straight_join outer".split(" "));

const name = String.raw`(?:\x60(?:[^\x60]|\x60\x60)*\x60|[\p{L}_$@][\p{L}\p{N}_$@]*)`;
const pattern = new RegExp(
  String.raw`(?<hint>/\*\+[^]*?\*/)|(?<comment>/\*[^]*?\*/|(?:--\s|#).*)` +
    String.raw`|(?<value>'(?:[^'\\]|\\[^]|'')*'|"(?:[^"\\]|\\[^]|"")*"|\d[\w.]*|\?)` +
    String.raw`|(?<name>(?:${name}\.)*(?<last>${name}|\*))|(?<symbol><=>|[<>!]=|<>|\S)`,
  "gu",
);

/** Each token has its text, its kind, whether a space precedes it, and a key to compare it by. */
export function tokenize(sql) {
  const tokens = [];
  let end = 0;
  for (const match of sql.matchAll(pattern)) {
    const [text] = match;
    const spaced = match.index > end;
    end = match.index + text.length;
    let kind = ["hint", "comment", "value", "name", "symbol"].find((group) => match.groups[group]);
    if (kind === "name" && keywords.has(text.toLowerCase())) kind = "keyword";
    // A rewrite quotes and qualifies every name, which is no change worth showing.
    const key = kind === "name" ? match.groups.last.replaceAll("`", "") : text;
    tokens.push({ text, kind, spaced, key: key.toLowerCase().replace("!=", "<>") });
  }
  return tokens;
}

const keyword = (token) => (token?.kind === "keyword" ? token.key : "");

/** Returns how far a token that starts a line is indented, or -1 if it starts none. */
function breakBefore(tokens, i, block) {
  const word = keyword(tokens[i]);
  const before = keyword(tokens[i - 1]);
  if (clauses.has(word) && before !== "for") {
    block.clause = word;
    return 0;
  }
  const isCall = (word === "left" || word === "right") && tokens[i + 1]?.text === "(";
  if (joinWords.has(word) && !joinWords.has(before) && !isCall && block.clause === "from") return 1;
  if (tokens[i - 1]?.kind === "hint" || tokens[i - 1]?.kind === "comment") return 1;
  if (word === "between") block.between = true;
  else if (word === "and" && block.between) block.between = false;
  else if ((word === "and" || word === "or") && (block.clause === "where" || block.clause === "having")) return 1;
  return -1;
}

/** Groups tokens into lines: one for each clause, join and condition, indented by subquery. */
export function layOut(tokens) {
  const lines = [{ indent: 0, tokens: [] }];
  const newLine = (indent) => (lines.at(-1).tokens.length ? lines.push({ indent, tokens: [] }) : (lines.at(-1).indent = indent));
  const open = [{ query: true, indent: 0 }];
  tokens.forEach((token, i) => {
    const block = open.at(-1);
    const extra = block.query ? breakBefore(tokens, i, block) : -1;
    if (extra >= 0) newLine(block.indent + extra);
    if (token.text === ")" && open.length > 1 && open.pop().query) newLine(block.indent - 1);
    lines.at(-1).tokens.push(token);
    if (token.text === "(") {
      const first = tokens.slice(i + 1, i + 5).find((next) => next.text !== "(");
      const query = ["select", "with"].includes(keyword(first));
      open.push({ query, indent: Math.min(lines.at(-1).indent + 1, 16) });
      if (query) newLine(open.at(-1).indent);
    }
  });
  return lines;
}
