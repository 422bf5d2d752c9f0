// Picks from what Python worked out: board/standings.py describes it.
// No figure, order, rank or ≈ is computed on this page.

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const data = await unpack(byId("data").textContent);
const entries = new Map(data.entries.map((entry) => [entry.name, entry]));

const trackOf = ({ suite, budget }) => data.suites[suite].tracks[budget];
const tableOf = (view) => trackOf(view).tables[view.family];

/** The columns of scores: the overall one, and then those of the chosen breakdown. */
function scoreColumnsOf(view) {
  const table = tableOf(view);
  if (!table) return [];
  const { groups } = trackOf(view);
  const overall = { key: "overall", title: "Overall", group: view.family, score: view.score };
  const others = Object.keys(data.scores).filter((score) => score !== view.score);
  const columns =
    view.by === "score"
      ? [
          { ...overall, title: data.scores[view.score].title },
          ...others.map((score) => ({ ...overall, key: score, title: data.scores[score].title, score })),
        ]
      : [overall, ...table.breakdowns[view.by]];
  return columns.map(({ key, title, group, score = view.score }) => {
    const { spaces, failures, scores } = groups[group];
    return { key, title, score, spaces, failures, ...scores[score] };
  });
}

/** A mean and the ends of its interval, as text. One space has no interval. */
function figuresOf(column, row) {
  const [mean, low = "", high = ""] = column.figures[row].split(" ");
  return { mean, low, high };
}

/** The table of a view: its columns, and each part's rows in the order shown. */
function standingsOf(view) {
  const track = trackOf(view);
  const belongs = ({ entry }) => view.kind === "all" || entry.shown_with.includes(view.kind);
  const unranked = track.unranked
    .map((note) => ({ ...note, entry: entries.get(note.name) }))
    .filter(belongs);
  const columns = scoreColumnsOf(view);
  if (!columns.length) return { columns, usage: [], ceiling: [], ranked: [], references: [], unranked };

  const { usage } = tableOf(view);
  const sortedByScore = columns.find(({ key }) => key === view.sort);
  const rankedBy = sortedByScore ?? columns[0];
  const ranking = rankedBy.rankings[view.kind];
  const rankOf = (row, kind) => rankedBy.rankings[kind]?.ranks[rankedBy.rankings[kind].rows.indexOf(row)];
  const describe = (row) => {
    const { name, verified } = track.rows[row];
    const entry = entries.get(name);
    const status = verified ? "verified" : "self-reported";
    return { row, entry, verified, status, rank: rankOf(row, view.kind), kindRank: rankOf(row, entry.kind) };
  };

  const byName = [...track.rows.keys()];
  const order = sortedByScore ? ranking.rows : (usage.find(({ key }) => key === view.sort)?.rows ?? byName);
  const inOrder = (list) => (view.reversed === "yes" ? [...list].reverse() : list);
  // A gap lies between two neighbours, so the gaps turn round with the rows.
  const gaps = sortedByScore ? inOrder([...ranking.gaps]) : [];
  const ranked = inOrder(order.filter((row) => ranking.rows.includes(row))).map((row, place) => ({
    ...describe(row),
    close: gaps[place] === "≈",
  }));
  const references = track.references.map(describe).filter(belongs);
  // A reference for one kind alone shows what that kind can reach, so it heads that kind's table.
  const ceiling = references.filter(({ entry }) => view.kind !== "all" && entry.shown_with.length === 1);
  const floor = references.filter((reference) => !ceiling.includes(reference));
  return { columns, usage, rankedBy, ceiling, ranked, references: floor, unranked };
}
