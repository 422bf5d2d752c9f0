// Draws a view, and keeps it in step with the controls and the browser's history.

let shown;

function drawControls(view) {
  for (const menu of byId("controls").querySelectorAll("select")) {
    put(menu.id, CHOICES[menu.id].offers(view).map(([value, title]) => html("option", { value }, title)));
    menu.value = view[menu.id];
  }
}

function drawCaption(view, { columns, ranked, rankedBy }) {
  const suite = data.suites[view.suite];
  const score = data.scores[view.score];
  const among = view.kind === "all" ? "" : `: ${data.kinds[view.kind].title.toLowerCase()}`;
  const headline = Number(view.budget) === suite.headline ? ", the headline budget" : "";
  const facts = [
    columns.length > 0 && `${columns[0].spaces} of ${view.family === "all" ? "all families" : view.family}`,
    `${trackOf(view).title} queries${headline}`,
    `methods get ${suite.access}`,
    `suite ${view.suite}, revision ${suite.revision}`,
  ];
  const meaning = ({ title, direction, meaning }) =>
    html("span", {}, html("b", {}, `${title}, ${direction}. `), meaning);
  put("title", suite.title, among);
  put("facts", present(facts).join(" · "));
  put("meaning", (view.by === "score" ? columns.map((column) => data.scores[column.score]) : [score]).map(meaning));
  if (!ranked.length) put("ranked-by", "No entry is ranked here yet.");
  else put("ranked-by", rankedBy.key !== "overall" && `Ranks are for the column “${rankedBy.title}”.`);
  put("credit", suite.credit);
}

function draw(view, unmet = []) {
  const focused = document.activeElement.id;
  const standings = standingsOf(view);
  shown = view;
  drawControls(view);
  drawCaption(view, standings);
  drawTable(view, standings, choose);
  drawCharts(view);
  drawLegend(view, choose);
  const missing = unmet.map(([name, value]) => `${name} “${value}”`).join(", ");
  put("notice", missing && `This link asks for what the board does not have: ${missing}. The nearest view is shown.`);
  if (focused) byId(focused)?.focus({ preventScroll: true });
}

/** Changes part of the view, and keeps as much of the rest as still exists. */
function choose(changes) {
  const wanted = { ...shown, ...changes };
  // Each suite opens on its own score, unless the reader has picked another.
  if (changes.suite && shown.score === usualOf("score", shown)) wanted.score = null;
  const { view } = resolve(wanted);
  if (view.sort !== wanted.sort) view.reversed = "no";
  history.pushState(null, "", addressOf(view));
  draw(view);
}

const namesSection = (address) => Boolean(byId(address.slice(1))?.matches("section"));

function followAddress() {
  const { view, unmet } = resolve(namesSection(location.hash) ? {} : wantedBy(location.hash));
  draw(view, unmet);
}

function goTo(section) {
  section.scrollIntoView();
  section.focus({ preventScroll: true });
}

// A link within the page is a step in the history, and one to a section keeps the view.
document.addEventListener("click", (event) => {
  const address = event.target.closest("a[href^='#']")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const toSection = namesSection(address);
  history.pushState(null, "", toSection && location.hash.includes("=") ? location.hash : address);
  followAddress();
  goTo(byId(toSection ? address.slice(1) : "standings"));
});
byId("controls").addEventListener("change", ({ target }) => choose({ [target.id]: target.value }));
byId("download").addEventListener("click", () => downloadCsv(shown));
byId("usual-lines").addEventListener("click", () => {
  choose({ lines: null });
  focusNear("legend", 0);
});
addEventListener("popstate", followAddress);
addEventListener("resize", () => drawCharts(shown));

byId("standings").hidden = false;
followAddress();
// Whoever follows a link came for what it names. A reload keeps its own place.
if (location.hash && performance.getEntriesByType("navigation")[0]?.type === "navigate") {
  goTo(byId(namesSection(location.hash) ? location.hash.slice(1) : "standings"));
}
