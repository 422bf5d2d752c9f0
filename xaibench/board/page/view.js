// A view is all that the reader has chosen. The address holds it, so it can be linked to.

const BREAKDOWNS = { dim: "Dimension", family: "Family", order: "Order", score: "All scores" };

const titled = (items) => Object.entries(items).map(([value, { title }]) => [value, title]);

// What each choice offers, as pairs of a value and a title, given the choices above it.
// The first is the default, unless `usual` names another.
const CHOICES = {
  suite: { offers: () => titled(data.suites).map(([name, title]) => [name, `${title} (${name})`]) },
  budget: {
    offers: ({ suite }) => titled(data.suites[suite].tracks),
    usual: ({ suite }) => String(data.suites[suite].opening_budget),
  },
  score: { offers: () => titled(data.scores), usual: ({ suite }) => data.suites[suite].ranked_by },
  kind: { offers: () => [["all", "All methods"], ...titled(data.kinds)] },
  family: {
    offers: ({ suite }) => [["all", "All families"], ...data.suites[suite].families.map((name) => [name, name])],
  },
  by: {
    offers: (view) => Object.entries(BREAKDOWNS).filter(([by]) => by !== "family" || view.family === "all"),
  },
  sort: {
    offers: (view) =>
      [{ key: "overall" }, { key: "method" }, ...scoreColumnsOf(view), ...(tableOf(view)?.usage ?? [])].map(
        ({ key }) => [key],
      ),
  },
  reversed: { offers: () => [["no"], ["yes"]] },
  rows: { offers: () => [["top"], ["all"]] },
};
// A link always names these, so that it outlives a change of defaults.
const ALWAYS_NAMED = ["suite", "budget", "score"];

const usualOf = (name, view) => CHOICES[name].usual?.(view) ?? CHOICES[name].offers(view)[0][0];

/** The view nearest to the wanted one, and the wishes that it does not meet. */
function resolve({ lines, ...wanted }) {
  const view = {};
  for (const [name, { offers }] of Object.entries(CHOICES)) {
    view[name] = offers(view).some(([value]) => value === wanted[name]) ? wanted[name] : usualOf(name, view);
  }
  const unmet = Object.entries(wanted).filter(([name, value]) => value != null && view[name] !== value);
  if (lines != null) {
    // A removed line leaves an empty place, so that the others keep their colours.
    view.lines = lines.map((name, place) => (entries.has(name) && lines.indexOf(name) === place ? name : ""));
    unmet.push(...lines.filter((name) => name && !entries.has(name)).map((name) => ["lines", name]));
  }
  return { view, unmet };
}

function addressOf(view) {
  const named = Object.keys(CHOICES).filter(
    (name) => ALWAYS_NAMED.includes(name) || view[name] !== usualOf(name, view),
  );
  const fields = new URLSearchParams(named.map((name) => [name, view[name]]));
  if (view.lines) fields.set("lines", view.lines.join(","));
  return `#${fields}`.replaceAll("%2C", ",");
}

function wantedBy(address) {
  const fields = Object.fromEntries(new URLSearchParams(address.slice(1)));
  return { ...fields, lines: fields.lines?.split(",") };
}
