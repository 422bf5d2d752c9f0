// The controls. The choice is kept in the address, so that any view can be linked to.

const COLOURS = 8;
const choice = {};
const sort = { key: "rank", reversed: false };
// Entries that the reader has switched on or off in the charts.
const toggled = new Map();
let shownRows = [];

const listed = [
  ...data.tracks,
  ...data.entries
    .flatMap((entry) => [...entry.outdated, ...entry.leftOut])
    .map((run) => ({ suite: run.suite, budget: run.budget_per_dim })),
];

function budgetsOf(suite, tracks) {
  const budgets = tracks.filter((track) => track.suite === suite).map((track) => track.budget);
  return [...new Set(budgets)].sort((a, b) => a - b);
}

/** Fills a menu, and picks the first of the preferred values that it offers. */
function offer(id, values, label, ...preferred) {
  const texts = values.map(String);
  choice[id] = [choice[id], ...preferred].map(String).find((text) => texts.includes(text)) ?? texts[0];
  byId(id).replaceChildren(...values.map((value) => html("option", { value }, label(value))));
  byId(id).value = choice[id];
}

function drawControls() {
  const suites = Object.keys(data.suites);
  const used = suites.filter((name) => budgetsOf(name, listed).length);
  offer("suite", used.length ? used : suites, String, data.tracks[0]?.suite);
  const { headline, families } = data.suites[choice.suite];
  const [budgets, ranked] = [listed, data.tracks].map((tracks) => budgetsOf(choice.suite, tracks));
  const first = ranked.includes(headline) ? headline : ranked[0];
  offer("budget", budgets.length ? budgets : [headline], (budget) => `${grouped(budget)}·d`, first);
  offer("family", ["all", ...families], (name) => (name === "all" ? "All families" : name));
  const orders = data.orders.filter((order) => viewOf({ ...choice, order }));
  offer("order", ["all", ...orders], (order) => (order === "all" ? "All orders" : order));
  offer("score", Object.keys(SCORES), (name) => SCORES[name].title);
}

function drawStandings() {
  const { title, sign } = SCORES[choice.score];
  const { summary, revision } = data.suites[choice.suite];
  const spaces = viewOf(choice)?.spaces.overall;
  byId("title").textContent = `${title} by dimension, ${sign > 0 ? "lower" : "higher"} is better`;
  byId("facts").textContent = spaces
    ? `${summary} · revision ${revision} · ${grouped(spaces)} space${spaces > 1 ? "s" : ""}`
    : "No entry is ranked here yet.";
  shownRows = drawTable(choice, sort, (key) => {
    Object.assign(sort, { key, reversed: key === sort.key && !sort.reversed });
    drawStandings();
    byId(`sort-${key}`).focus();
  });
}

/** Gives each charted entry a style. An entry keeps its colour across views where it can. */
function stylesOf(charted) {
  const styles = new Map();
  const taken = new Set();
  const methods = data.entries.filter((entry) => !entry.baseline);
  data.entries.filter((entry) => entry.baseline).forEach((entry, index) => {
    const pattern = index % 2 ? "--dashes: 2 4; --stroke: dotted" : "--dashes: 6 4; --stroke: dashed";
    if (charted.includes(entry)) styles.set(entry, `--colour: var(--soft); ${pattern}`);
  });
  for (const entry of methods.filter((method) => charted.includes(method))) {
    if (taken.size === COLOURS) taken.clear();
    let colour = methods.indexOf(entry) % COLOURS;
    while (taken.has(colour)) colour = (colour + 1) % COLOURS;
    taken.add(colour);
    styles.set(entry, `--colour: var(--series-${colour})`);
  }
  return styles;
}

function drawCharts() {
  const rows = rowsOf(choice);
  const charted = rows.filter((row) => toggled.get(row.entry) ?? row.place < COLOURS);
  const styles = stylesOf(charted.map((row) => row.entry));
  const seriesOf = (pointsOf) =>
    charted.map((row) => ({
      name: row.entry.name,
      baseline: row.entry.baseline,
      style: styles.get(row.entry),
      points: pointsOf(row).filter((point) => point.mean != null),
    }));

  const { dims } = data.suites[choice.suite];
  byId("by-dim-title").textContent = `${SCORES[choice.score].title} against dimension`;
  drawChart(byId("by-dim"), {
    ticks: dims,
    axis: `Dimension d, at ${grouped(Number(choice.budget))}·d queries`,
    series: seriesOf((row) => dims.map((x) => ({ x, ...row.cells[x] }))),
  });

  const budgets = budgetsOf(choice.suite, data.tracks);
  const tables = budgets.map((budget) => rowsOf({ ...choice, budget }));
  const overallAt = (at, entry) => tables[at].find((row) => row.entry === entry)?.cells.overall;
  byId("by-budget-title").textContent = `${SCORES[choice.score].title} against budget`;
  drawChart(byId("by-budget"), {
    ticks: budgets,
    axis: "Queries per dimension, over all dimensions",
    series: seriesOf((row) => budgets.map((x, at) => ({ x, ...overallAt(at, row.entry) }))),
  });

  const chip = ({ entry }, index) => {
    const click = () => {
      toggled.set(entry, !styles.has(entry));
      drawCharts();
      byId("legend").children[index].focus();
    };
    const attributes = { type: "button", "aria-pressed": styles.has(entry), style: styles.get(entry), click };
    return html("button", attributes, entry.name);
  };
  byId("legend").replaceChildren(...rows.map(chip));
}

function draw() {
  drawControls();
  drawStandings();
  drawCharts();
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const menu of document.querySelectorAll("select")) choice[menu.id] = given.get(menu.id);
  draw();
}

byId("controls").addEventListener("change", ({ target }) => {
  choice[target.id] = target.value;
  if (target.id === "suite") choice.budget = null;
  draw();
  history.replaceState(null, "", `#${new URLSearchParams(choice)}`);
});

byId("download").addEventListener("click", () => {
  // The byte-order mark tells Excel that this is UTF-8.
  const file = new Blob(["\ufeff", csvOf(choice, shownRows)], { type: "text/csv" });
  const download = `xaibench-${choice.suite}-${choice.budget}-${choice.score}.csv`;
  html("a", { href: URL.createObjectURL(file), download }).click();
});

addEventListener("hashchange", followAddress);
addEventListener("resize", drawCharts);
followAddress();
