// Past this many cells of the table, the whole differing middle counts as changed.
const maxCells = 4_000_000;

/** Sets `changed` on each token that is not in a longest common subsequence of the two lists. */
export function markChanges(before, after) {
  const [a, b] = [before, after].map((tokens) => tokens.filter(matters));
  let start = 0;
  while (start < a.length && start < b.length && a[start].key === b[start].key) start++;
  while (a.length > start && b.length > start && a.at(-1).key === b.at(-1).key) {
    a.pop();
    b.pop();
  }
  const middles = [a.slice(start), b.slice(start)];
  for (const token of middles.flat()) token.changed = true;
  if (middles[0].length * middles[1].length <= maxCells) unmarkCommon(...middles);
  closeGaps(before);
  closeGaps(after);
}

// Comments reach the server as they came, and these words are optional in SQL.
const matters = (token) => (token.kind === "keyword" ? !["as", "inner", "outer", "asc"].includes(token.key) : token.kind !== "comment");

function unmarkCommon(a, b) {
  const width = b.length + 1;
  const longest = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      longest[at] = a[i].key === b[j].key ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i].key === b[j].key) a[i++].changed = b[j++].changed = false;
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
}

/** A lone comma or bracket that matches by chance would cut one change into shreds. */
function closeGaps(tokens) {
  tokens.forEach((token, i) => {
    if (token.kind !== "name" && tokens[i - 1]?.changed && tokens[i + 1]?.changed) token.changed = true;
  });
}
