// Which entries the charts show, how each looks, and the legend that changes them.

const USUAL_LINES = 6;
// The style sheet has this many colours. Later lines go round the colour wheel, and are dashed.
const PALETTE = 8;
const GOLDEN_ANGLE = 137.5;
const SHAPES = [
  "M-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0", // circle
  "M-3-3h6v6h-6z", // square
  "M0-4.4 4 3h-8z", // triangle
  "M0-4.4 4.4 0 0 4.4-4.4 0z", // diamond
  "M0 4.4 4-3h-8z", // triangle, point down
  "M-1.3-4.2h2.6v2.9h2.9v2.6h-2.9v2.9h-2.6v-2.9h-2.9v-2.6h2.9z", // cross
  "M4.4 0-3 4v-8z", // triangle, point right
];
const DASHES = [null, "8 3", "8 3 2 3"];
const REFERENCE_DASHES = ["5 4", "1.5 4", "11 4"];
const DOT = "M-1.5 0a1.5 1.5 0 1 0 3 0a1.5 1.5 0 1 0-3 0";

const referenceNames = data.entries.filter(({ reference }) => reference).map(({ name }) => name);

/** The reader's lines, or else the best entries, each kind's best, their own, and the references. */
function linesOf(view) {
  if (view.lines) return view.lines;
  const { ranked, ceiling, references } = standingsOf({ ...view, sort: "overall", reversed: "no" });
  const bestOfKind = ({ entry }) => ranked.find((other) => other.entry.kind === entry.kind).entry === entry;
  const chosen = new Set([...ranked.filter(bestOfKind), ...ranked.filter(({ entry }) => entry.local), ...ranked]);
  const first = [...chosen].slice(0, USUAL_LINES);
  return [...ranked.filter((row) => first.includes(row)), ...ceiling, ...references].map(({ entry }) => entry.name);
}

function lookOf(name, lines) {
  if (referenceNames.includes(name)) {
    const dashes = REFERENCE_DASHES[referenceNames.indexOf(name) % REFERENCE_DASHES.length];
    return { colour: "var(--soft)", dashes, shape: DOT };
  }
  const place = lines.filter((other) => !referenceNames.includes(other)).indexOf(name);
  return {
    colour: place < PALETTE ? `var(--series-${place})` : `oklch(var(--lightness) 0.15 ${place * GOLDEN_ANGLE})`,
    dashes: DASHES[Math.floor(place / PALETTE) % DASHES.length],
    shape: SHAPES[place % SHAPES.length],
  };
}

function withLine(lines, name) {
  const free = referenceNames.includes(name) ? -1 : lines.indexOf("");
  return free < 0 ? [...lines, name] : lines.map((other, place) => (place === free ? name : other));
}

function withoutLine(lines, name) {
  if (referenceNames.includes(name)) return lines.filter((other) => other !== name);
  return lines.map((other) => (other === name ? "" : other));
}

/** An entry's point in a column of a view, as a list that is empty if it has none. */
function pointIn(view, key, name, at) {
  const row = trackOf(view).rows.findIndex((other) => other.name === name);
  const column = scoreColumnsOf({ ...view, by: "dim" }).find((other) => other.key === key);
  return row < 0 ? [] : [{ at, ...figuresOf(column, row) }];
}

/** The entries that have a score on the suite, at any budget. */
function enteredIn({ suite }) {
  const rows = Object.values(data.suites[suite].tracks).flatMap((track) => track.rows);
  return [...entries.keys()].filter((name) => rows.some((row) => row.name === name));
}

function drawCharts(view) {
  byId("charts").hidden = !tableOf(view);
  if (!tableOf(view)) return;
  const { dims, tracks } = data.suites[view.suite];
  const budgets = Object.keys(tracks).filter((budget) => tracks[budget].rows.length);
  const [lines, entered] = [linesOf(view), enteredIn(view)];
  const shown = lines.filter((name) => entered.includes(name));
  const seriesOf = (pointsOf) => shown.map((name) => ({ name, look: lookOf(name, lines), points: pointsOf(name) }));

  const { title } = data.scores[view.score];
  put("by-dim-title", `${title} by dimension`);
  drawChart("by-dim", {
    ticks: dims.map((value) => ({ value, title: String(value) })),
    axis: `Features d, at ${trackOf(view).title} queries`,
    series: seriesOf((name) => dims.flatMap((dim) => pointIn(view, `d${dim}`, name, dim))),
  });
  put("by-budget-title", `${title} by budget`);
  drawChart("by-budget", {
    ticks: budgets.map((value) => ({ value, title: tracks[value].title })),
    axis: "Queries allowed, over all dimensions",
    series: seriesOf((name) => budgets.flatMap((budget) => pointIn({ ...view, budget }, "overall", name, budget))),
  });
}

/** The button that was pressed has gone, so the focus moves to the one that took its place. */
function focusNear(id, place) {
  const { children, lastChild } = byId(id);
  (children[place] ?? lastChild ?? byId("usual-lines")).focus();
}

function drawLegend(view, choose) {
  const [lines, entered] = [linesOf(view), enteredIn(view)];
  const stress = (name) => () => {
    for (const series of document.querySelectorAll(".series")) {
      series.classList.toggle("faint", name != null && series.dataset.series !== name);
    }
  };
  const chip = (name, place) => {
    const look = lookOf(name, lines);
    const click = () => {
      choose({ lines: withoutLine(lines, name) });
      focusNear("legend", place);
    };
    const [on, off] = [stress(name), stress(null)];
    const events = { click, mouseenter: on, focus: on, mouseleave: off, blur: off };
    return html(
      "button",
      { type: "button", "aria-label": `Remove ${name} from the charts`, ...events },
      svg(
        "svg",
        { class: "sample", viewBox: "0 0 30 12", style: stroke(look), "aria-hidden": true },
        svg("polyline", { points: "0,6 30,6", "stroke-dasharray": look.dashes }),
        marker(look, 15, 6),
      ),
      name,
    );
  };
  put("legend", lines.filter((name) => entered.includes(name)).map(chip));

  const offer = (name, place) => {
    const click = () => {
      choose({ lines: withLine(lines, name) });
      focusNear("other-lines", place);
    };
    return html("button", { type: "button", "aria-label": `Add ${name} to the charts`, click }, name);
  };
  const others = entered.filter((name) => !lines.includes(name));
  put("other-lines", others.map(offer));
  byId("more-lines").hidden = !others.length;
  byId("usual-lines").hidden = !view.lines;
}
