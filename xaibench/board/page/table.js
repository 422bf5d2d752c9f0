// The table. On a narrow screen the style sheet lays each row out as a card, and since that
// takes a table's meaning away in some browsers, every part also states its role.

// Rows past these are folded away on the screen, until the reader asks for them.
const TOP_ROWS = 25;
const MOST_CELLS_ACROSS_A_PHONE = 7;

const cell = (attributes, ...children) => html("td", { role: "cell", ...attributes }, children);
const tag = (style, text, title) => [html("span", { class: `tag ${style}`, title }, text), " "];
const link = (href, text) => html("a", { href, rel: "noopener noreferrer nofollow" }, text);

function rankCell({ rank, close }) {
  const mark = html("abbr", { class: "close", title: "No clear difference from the next row" }, "≈");
  return cell({ class: "rank", "data-column": "rank" }, rank, close && [" ", mark]);
}

function methodCell({ entry, status, verified, kindRank }) {
  const name = entry.url ? link(entry.url, entry.name) : entry.name;
  const kind = entry.kind && tag("kind", kindRank ? `#${kindRank} in ${entry.kind}` : entry.kind);
  return html(
    "th",
    { class: "method", scope: "row", role: "rowheader", "data-column": "method" },
    html("span", { class: "name", title: `Version ${entry.version}` }, name),
    " ",
    kind,
    tag(verified ? "status verified" : "status", status, verified && `Run again on ${verified}`),
    entry.local && tag("local", "not published"),
    html(
      "span",
      { class: "about" },
      entry.ours && html("strong", { class: "ours" }, `${data.ours} `),
      entry.description,
    ),
    html(
      "span",
      { class: "about" },
      entry.author && html("span", { class: "author" }, `By ${entry.author}`),
      entry.author && entry.folder && " · ",
      entry.folder && link(entry.folder, "Code and answers"),
    ),
  );
}

/** Gives a function that draws a row's cell. Shading runs from the column's worst to its best. */
function scoreCells(column) {
  const means = column.figures.map((_, row) => Number(figuresOf(column, row).mean));
  const [least, most] = [Math.min(...means), Math.max(...means)];
  return ({ row }) => {
    const { mean, low, high } = figuresOf(column, row);
    const lead = data.scores[column.score].higher_is_better ? mean - least : most - mean;
    const failures = column.failures[row];
    return cell(
      {
        class: column.key === "overall" ? "overall" : "score",
        style: most > least ? `--merit: ${(lead / (most - least)) ** 2}` : null,
        "data-column": column.key,
        "data-title": column.title,
      },
      html("span", { class: "mean" }, mean),
      failures > 0 && html("abbr", { class: "failed", title: `${failures} failed` }, "†"),
      html("small", {}, low ? [`${low}–`, html("wbr"), high] : "one space"),
    );
  };
}

function headings(view, { columns, usage }, choose) {
  const heading = ({ key, title, score, spaces, hint = spaces }) => {
    const [sorted, reversed] = [key === view.sort, view.reversed === "yes"];
    const bestIsHighest = Boolean(data.scores[score]?.higher_is_better);
    const direction = reversed === bestIsHighest ? "ascending" : "descending";
    const click = () => choose({ sort: key, reversed: sorted && !reversed ? "yes" : "no" });
    return html(
      "th",
      { scope: "col", role: "columnheader", "data-column": key, "aria-sort": sorted ? direction : null },
      html("button", { type: "button", id: `sort-${key}`, title: hint, click }, title),
    );
  };
  const rank = html("th", { scope: "col", role: "columnheader", class: "rank", "aria-label": "Rank" }, "#");
  const all = [{ key: "method", title: "Method" }, ...columns, ...usage];
  return html("thead", { role: "rowgroup" }, html("tr", { role: "row" }, rank, all.map(heading)));
}

function drawTable(view, standings, choose) {
  const { columns, usage, ceiling, ranked, references, unranked } = standings;
  const figures = columns.length + usage.length;
  const drawers = columns.map(scoreCells);
  // The reader's own entry is never folded away.
  const rest = ranked.slice(TOP_ROWS);
  const folded = view.rows === "top" && rest.length > 0 && !rest.some(({ entry }) => entry.local);

  const line = (item, cells, hidden) =>
    html(
      "tr",
      { role: "row", "data-entry": item.entry.name, class: hidden ? "folded" : null },
      rankCell(item),
      methodCell(item),
      cells,
    );
  const usageCell = ({ key, title, texts }, { row }) =>
    cell({ class: "usage", "data-column": key, "data-title": title }, texts[row]);
  const scored = (item, place) =>
    line(
      item,
      [drawers.map((draw) => draw(item)), usage.map((column) => usageCell(column, item))],
      folded && place >= TOP_ROWS,
    );
  const unscored = (item) => line(item, cell({ class: "reason", colspan: figures || 1 }, item.reason));
  const banner = (style, content) =>
    html("tr", { class: style, role: "row" }, cell({ colspan: 2 + (figures || 1) }, content));
  const part = (id, title, lines) =>
    present(lines).length > 0 && html("tbody", { id, role: "rowgroup" }, title && banner("banner", title), lines);

  const click = () => {
    choose({ rows: "all" });
    fill(byId("ranked").querySelectorAll("[data-entry]")[TOP_ROWS], { tabindex: -1 }, []).focus();
  };
  const unfold = html("button", { type: "button", id: "fold", click }, `Show all ${ranked.length} entries`);

  const breakdown = columns.length - 1;
  const across = Math.ceil(breakdown / Math.ceil(breakdown / MOST_CELLS_ACROSS_A_PHONE));
  byId("table").style.setProperty("--across", across || 1);
  put(
    "table",
    columns.length > 0 && headings(view, standings, choose),
    part("ceiling", "The reference for this kind, never ranked", ceiling.map(scored)),
    part("ranked", ceiling.length > 0 && data.kinds[view.kind].title, [ranked.map(scored), folded && banner("fold", unfold)]),
    part("references", "References, never ranked", references.map(scored)),
    part("unranked", "Entries with no score here", unranked.map(unscored)),
  );
}
