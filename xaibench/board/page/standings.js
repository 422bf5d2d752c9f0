// Reads the standings that Python computed. No score or interval is worked out here.

const data = JSON.parse(byId("data").textContent);
const entries = new Map(data.entries.map((entry) => [entry.name, entry]));

const SCORES = {
  loss: { title: "Ranking loss", sign: 1 },
  precision: { title: "Precision", sign: -1 },
  regret: { title: "Regret", sign: 1 },
};

// Scores are stored in thousandths.
const decimal = (value) => (value == null ? "" : (value / 1000).toFixed(3));
const statusOf = (entry) => (entry.verified ? "verified" : "self-reported");
const trackOf = ({ suite, budget }) =>
  data.tracks.find((track) => track.suite === suite && track.budget === Number(budget));
const viewOf = (choice) => trackOf(choice)?.views[`${choice.family}/${choice.order}`];

/** The ranked entries, best first, and then the baselines. */
function rowsOf(choice) {
  const view = viewOf(choice);
  if (!view) return [];
  const { columns, order, ranks, close } = view[choice.score];
  const rows = trackOf(choice).entries.map((name, at) => ({
    entry: entries.get(name),
    place: order.indexOf(at),
    rank: ranks[order.indexOf(at)],
    close: close.includes(at),
    queries: view.queries[at],
    seconds: view.seconds[at],
    cells: Object.fromEntries(
      Object.entries(columns).map(([label, [means, lows, highs]]) => [
        label,
        { mean: means[at], low: lows[at], high: highs[at], failures: view.failures[label][at] },
      ]),
    ),
  }));
  const cost = (row) => SCORES[choice.score].sign * row.cells.overall.mean;
  return [
    ...rows.filter((row) => row.rank).sort((a, b) => a.place - b.place),
    ...rows.filter((row) => !row.rank).sort((a, b) => cost(a) - cost(b)),
  ];
}

/** The entries that have no comparable score on this suite and budget, and say why. */
function unrankedOf({ suite, budget, score }) {
  const here = (run) => run.suite === suite && run.budget_per_dim === Number(budget);
  return data.entries.flatMap((entry) => [
    ...entry.outdated.filter(here).map((run) => ({
      entry,
      status: "outdated",
      reason:
        `States overall ${score} ${run.scores[score].toFixed(3)} on revision ${run.revision} ` +
        "of the suite, which cannot be rescored or compared.",
    })),
    ...entry.leftOut.filter(here).map(({ reason }) => ({ entry, status: "left out", reason })),
  ]);
}

function csvOf(choice, rows) {
  const { suite, budget, family, order, score } = choice;
  const labels = [...data.suites[suite].dims, "overall"];
  const header = [
    "rank", "method", "author", "description", "status", "baseline", "not_ahead_of_next",
    "suite", "revision", "budget_per_dim", "family", "order", "score",
    ...labels.flatMap((label) => [label, `${label} low`, `${label} high`]),
    "failures", "queries_per_dim", "seconds",
  ];
  const lines = rows.map(({ entry, rank, close, cells, queries, seconds }) => [
    rank ?? "", ...entry.csv, statusOf(entry), entry.baseline, close,
    suite, data.suites[suite].revision, budget, family, order, score,
    ...labels.flatMap((label) => ["mean", "low", "high"].map((end) => decimal(cells[label]?.[end]))),
    cells.overall.failures, queries, seconds,
  ]);
  // A semicolon is quoted too, since some spreadsheets split on it.
  const quoted = (value) => (/[",;]/.test(value) ? `"${value.replaceAll('"', '""')}"` : value);
  return [header, ...lines].map((line) => line.map(String).map(quoted).join(",") + "\r\n").join("");
}
