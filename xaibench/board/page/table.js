// The table. Each column knows how to draw a row's cell and what to sort it by, best first.

function columnsOf(choice, rows) {
  const { sign } = SCORES[choice.score];
  const scoreColumn = (label, title) => ({
    key: label,
    title,
    sign,
    value: (row) => row.cells[label]?.mean ?? 0,
    cell: (row) => scoreCell(row.cells[label], label, sign, rows),
  });
  const usage = (key, title, hint, value, text) => ({
    key,
    title,
    hint,
    value,
    cell: (row) =>
      html("td", { class: key === "failures" && value(row) ? "usage failed" : "usage" }, text(value(row))),
  });
  return [
    { key: "rank", title: "#", value: (row) => row.place, cell: rankCell },
    { key: "method", title: "Method", value: (row) => row.entry.name.toLowerCase(), cell: methodCell },
    scoreColumn("overall", "Overall"),
    { key: "status", title: "Status", value: (row) => +!row.entry.verified, cell: statusCell },
    ...data.suites[choice.suite].dims.map((dim) => scoreColumn(String(dim), `d = ${dim}`)),
    usage("failures", "Failures", "Cells with no valid answer", (row) => row.cells.overall.failures, grouped),
    usage("queries", "Queries", "Mean rows queried", (row) => row.queries, (n) => (n ? `${grouped(n)}·d` : "0")),
    usage("seconds", "Time", "Mean time a cell, on the submitter's machine", (row) => row.seconds, duration),
  ];
}

function duration(seconds) {
  if (seconds < 0.001) return "< 1 ms";
  return seconds < 1 ? `${Number((seconds * 1000).toPrecision(2))} ms` : `${seconds} s`;
}

function rankCell({ rank, close }) {
  const mark = html("span", { class: "close", title: "Not significantly ahead of the next" }, " ≈");
  return html("td", { class: "rank" }, rank, close && mark);
}

function methodCell({ entry }) {
  const about = [entry.author && !entry.builtIn && `By ${entry.author}`, entry.description]
    .filter(Boolean)
    .join(" · ");
  const link = entry.url ? { href: entry.url, rel: "noopener noreferrer nofollow" } : {};
  return html(
    "th",
    { class: "method", scope: "row", title: `${about}\nVersion ${entry.version}`.trim() },
    html(entry.url ? "a" : "span", { class: "name", ...link }, entry.name),
    " ",
    entry.builtIn && !entry.baseline && html("span", { class: "tag" }, "built-in"),
    html("small", { class: "about" }, about),
  );
}

function statusCell({ entry, status = statusOf(entry) }) {
  const mark = status === "verified" && { class: "badge verified", title: `Run again on ${entry.verified}` };
  return html("td", {}, html("span", mark || { class: "badge" }, status));
}

function scoreCell(cell, label, sign, rows) {
  if (!cell) return html("td", { class: "usage", title: "No such space at this dimension" }, "–");
  // Shading runs from the worst to the best of the column.
  const costs = rows.map((row) => sign * row.cells[label].mean);
  const [best, worst] = [Math.min(...costs), Math.max(...costs)];
  const merit = worst > best ? (worst - sign * cell.mean) / (worst - best) : 0;
  return html(
    "td",
    label === "overall" ? { class: "overall" } : { class: "heat", style: `--merit: ${merit ** 2}` },
    html("span", { class: "mean" }, decimal(cell.mean)),
    cell.failures > 0 && html("span", { class: "failed", title: `${cell.failures} failed` }, "†"),
    html("small", {}, cell.low == null ? "one space" : `${decimal(cell.low)}–${decimal(cell.high)}`),
  );
}

function sorted(rows, columns, sort) {
  const { value, sign = 1 } = columns.find((column) => column.key === sort.key) ?? columns[0];
  const compare = (a, b) => sign * ((value(a) > value(b)) - (value(a) < value(b)));
  const bestFirst = [...rows].sort(compare);
  return sort.reversed ? bestFirst.reverse() : bestFirst;
}

/** Draws the table, and returns its scored rows in the order shown. */
function drawTable(choice, sort, onSort) {
  const rows = rowsOf(choice);
  const columns = columnsOf(choice, rows);
  const heading = ({ key, title, hint, sign = 1 }) => {
    const direction = sort.reversed === sign < 0 ? "ascending" : "descending";
    return html(
      "th",
      { scope: "col", class: key, "aria-sort": key === sort.key ? direction : null },
      html("button", { type: "button", id: `sort-${key}`, title: hint, click: () => onSort(key) }, title),
    );
  };
  const line = (row, cells) => html("tr", { "data-entry": row.entry.name }, cells);
  const scored = (row) =>
    line(row, columns.map((column) => fill(column.cell(row), { "data-column": column.key }, [])));
  const unranked = (row) =>
    line(row, [
      rankCell({}),
      methodCell(row),
      html("td", { class: "usage" }, "–"),
      statusCell(row),
      html("td", { class: "reason", colspan: columns.length - 4 }, row.reason),
    ]);
  const group = (id, title, lines) => {
    const banner = html("th", { colspan: columns.length, scope: "rowgroup" }, html("span", {}, title));
    return html("tbody", { id }, title && lines.length > 0 && html("tr", { class: "group" }, banner), lines);
  };
  const [ranked, baselines] = [true, false].map((wanted) =>
    sorted(rows.filter((row) => Boolean(row.rank) === wanted), columns, sort),
  );
  byId("table").replaceChildren(
    html("thead", {}, html("tr", {}, columns.map(heading))),
    group("ranked", null, ranked.map(scored)),
    group("baselines", "Baselines, which never query the model", baselines.map(scored)),
    group("unranked", "Not ranked", unrankedOf(choice).map(unranked)),
  );
  return [...ranked, ...baselines];
}
