// A line chart with intervals, over a logarithmic axis.

const MARGIN = { top: 14, right: 22, bottom: 44, left: 36 };
const HEIGHT = 300;

/** Each series has a name, a style, and points of x, mean, low and high. */
function drawChart(holder, { ticks, axis, series }) {
  const width = holder.clientWidth;
  const ends = series.flatMap(({ points }) => points.map((point) => point.high ?? point.mean));
  const highest = Math.max(10, ...ends);
  const step = [2, 5, 10, 20, 50, 100, 200].find((size) => highest / size <= 6) ?? 500;
  const levels = Array.from({ length: Math.ceil(highest / step) + 1 }, (_, index) => index * step);

  const [left, right, bottom] = [MARGIN.left + 14, width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const span = Math.log(ticks.at(-1) / ticks[0]);
  const x = (value) => left + (right - left) * (span ? Math.log(value / ticks[0]) / span : 0.5);
  const y = (value) => bottom - ((bottom - MARGIN.top) * Math.max(0, value)) / levels.at(-1);
  const label = (text, x, y, anchor = "middle") => svg("text", { x, y, "text-anchor": anchor }, text);

  const mark = (name, { x: at, mean, low, high }) => [
    low != null && svg("line", { x1: x(at), x2: x(at), y1: y(low), y2: y(high) }),
    svg("circle", { cx: x(at), cy: y(mean), r: 2.5 }, svg("title", {}, `${name}: ${decimal(mean)}`)),
  ];
  const line = ({ name, style, baseline, points }) =>
    svg(
      "g",
      { class: baseline ? "series baseline" : "series", style, "data-series": name },
      svg("title", {}, name),
      svg("polyline", { points: points.map((point) => `${x(point.x)},${y(point.mean)}`).join(" ") }),
      points.flatMap((point) => mark(name, point)),
    );
  holder.replaceChildren(
    svg(
      "svg",
      { width, height: HEIGHT, role: "img", "aria-labelledby": `${holder.id}-title` },
      levels.flatMap((level) => [
        svg("line", { class: "grid", x1: MARGIN.left, x2: width, y1: y(level), y2: y(level) }),
        label(level / 1000, MARGIN.left - 6, y(level) + 4, "end"),
      ]),
      ticks.map((tick) => label(grouped(tick), x(tick), bottom + 18)),
      label(axis, (left + right) / 2, HEIGHT - 6),
      series.map(line).reverse(),
    ),
  );
}
