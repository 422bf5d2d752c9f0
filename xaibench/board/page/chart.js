// A line chart with intervals, over a logarithmic axis.

const MARGIN = { top: 12, right: 20, bottom: 44, left: 38 };
const LEAST_HEIGHT = 320;
const LABEL = { height: 15, letter: 7.4, gap: 16, letters: 21, leastWidth: 440 };

/** A look has a colour, dashes, and a shape to draw at each point. */
const stroke = ({ colour }) => `color: ${colour}`;
const marker = ({ shape }, x, y, ...children) =>
  svg("path", { class: "marker", d: shape, transform: `translate(${x} ${y})` }, children);

const shortened = (name) => (name.length > LABEL.letters ? `${name.slice(0, 12)}…${name.slice(-8)}` : name);

/** Heights for labels, given from the top down, that keep them apart and within the chart. */
function spread(wanted, bottom) {
  // Where each label would put the first, if all stood in one close stack.
  const starts = wanted.map((y, place) => y - LABEL.height * place);
  const lowest = bottom - LABEL.height * (wanted.length - 1);
  return starts.map((_, place) => {
    const [pushedDown, pushedUp] = [Math.max(...starts.slice(0, place + 1)), Math.min(...starts.slice(place))];
    return Math.max(MARGIN.top, Math.min((pushedDown + pushedUp) / 2, lowest)) + LABEL.height * place;
  });
}

/** Ticks have a value and a title. Each series has a name, a look, and points with figures. */
function drawChart(id, { ticks, axis, series }) {
  const width = byId(id).clientWidth;
  // Names stand at the ends of their lines where there is room. The legend always has them whole.
  const room = LABEL.gap + LABEL.letter * Math.max(0, ...series.map(({ name }) => shortened(name).length));
  const named = width >= LABEL.leastWidth;
  const height = Math.max(LEAST_HEIGHT, named * LABEL.height * series.length + MARGIN.top + MARGIN.bottom);
  const [left, bottom] = [MARGIN.left + 12, height - MARGIN.bottom];
  const right = width - Math.max(MARGIN.right, named * room);

  const highest = Math.max(0.01, ...series.flatMap(({ points }) => points.map(({ mean, high }) => high || mean)));
  const step = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2].find((size) => highest / size <= 6) ?? 0.5;
  const levels = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);
  const span = Math.log(ticks.at(-1).value / ticks[0].value);
  const x = (value) => left + (right - left) * (span ? Math.log(value / ticks[0].value) / span : 0.5);
  const y = (value) => bottom - ((bottom - MARGIN.top) * value) / levels.at(-1);
  const text = (words, x, y, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, words);

  const end = ({ points }) => y(points.at(-1).mean);
  const lines = series.filter(({ points }) => points.length).sort((a, b) => end(a) - end(b));
  const labelled = spread(lines.map(end), bottom);
  const line = ({ name, look, points }, place) =>
    svg(
      "g",
      { class: "series", style: stroke(look), "data-series": name },
      svg("polyline", {
        points: points.map(({ at, mean }) => `${x(at)},${y(mean)}`).join(" "),
        "stroke-dasharray": look.dashes,
      }),
      points.map(({ at, mean, low, high }) => [
        low && svg("line", { x1: x(at), x2: x(at), y1: y(low), y2: y(high) }),
        marker(look, x(at), y(mean), svg("title", {}, `${name}: ${mean}`)),
      ]),
      named && [
        svg("line", {
          class: "leader",
          x1: x(points.at(-1).at) + 5,
          y1: end({ points }),
          x2: right + LABEL.gap - 3,
          y2: labelled[place],
        }),
        text(shortened(name), right + LABEL.gap, labelled[place] + 4, "start"),
      ],
    );

  // Budgets are the entries' to choose, so some may lie too close to be titled.
  const apart = [];
  for (const tick of ticks) {
    if (!apart.length || x(tick.value) - x(apart.at(-1).value) > LABEL.letter * tick.title.length) apart.push(tick);
  }
  put(
    id,
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-labelledby": `${id}-title` },
      levels.map((level) => [
        svg("line", { class: "grid", x1: MARGIN.left, x2: right + 6, y1: y(level), y2: y(level) }),
        text(String(Number(level.toFixed(3))), MARGIN.left - 6, y(level) + 4, "end"),
      ]),
      apart.map(({ value, title }) => text(title, x(value), bottom + 19)),
      text(axis, (left + right) / 2, height - 6),
      lines.map(line),
    ),
  );
}
