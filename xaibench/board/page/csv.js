// The table as shown, as CSV. Python has already quoted every text that an entry supplies.

function csvOf(view, { columns, usage, rankedBy, ceiling, ranked, references, unranked }) {
  const facts = {
    suite: view.suite,
    revision: data.suites[view.suite].revision,
    budget_per_dim: view.budget,
    family: view.family,
    score: view.score,
    ranked_among: view.kind,
    ranked_by: rankedBy?.key,
    sorted_by: view.sort,
  };
  const header = [
    "rank", "close_to_next", "method", "author", "description", "kind", "rank_in_kind",
    "reference", "ours", "status", "note",
    ...Object.keys(facts),
    ...columns.flatMap(({ key }) => [key, `${key} low`, `${key} high`, `${key} failures`]),
    ...usage.map(({ key }) => key),
  ];
  const figures = (row) => [
    ...columns.flatMap((column) => [...Object.values(figuresOf(column, row)), column.failures[row]]),
    ...usage.map(({ values }) => values[row]),
  ];
  const line = ({ entry, row, rank, close = false, kindRank, status, csv_reason }) => {
    const cells = [
      rank, close, ...entry.csv, entry.kind, kindRank, entry.reference, entry.ours, status, csv_reason,
      ...Object.values(facts),
      ...(row == null ? [] : figures(row)),
    ];
    return header.map((_, place) => cells[place]);
  };
  const lines = [...ceiling, ...ranked, ...references, ...unranked].map(line);
  return [header, ...lines].map((cells) => `${cells.join(",")}\r\n`).join("");
}

function downloadCsv(view) {
  // The byte-order mark tells Excel that this is UTF-8.
  const file = new Blob(["\ufeff", csvOf(view, standingsOf(view))], { type: "text/csv" });
  const chosen = [view.family, view.kind].filter((choice) => choice !== "all");
  const name = ["xaibench", view.suite, `${view.budget}d`, ...chosen, view.score, "by", view.by].join("-");
  html("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
}
