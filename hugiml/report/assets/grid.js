// The dataset × model tables: every case, and the learners that it chose.

const MOST_CELLS = 5000;
const collator = new Intl.Collator("en", { numeric: true });

// What the address asks of the tables. What this run or tab does not have falls back to the default.
function gridChoices(state, view) {
  const models = data.models[view.dataset.metric];
  const known = (name) => (models.includes(name) ? name : "");
  const [a, b] = [known(state.get("gap")), known(state.get("versus"))];
  const sorts = ["dataset", "rows", ...models.map((model) => `model:${model}`), ...(a && b ? ["gap"] : [])];
  const isKnown = sorts.includes(state.get("sort"));
  const filters = { datasets: state.get("datasets") ?? "", models: state.get("models") ?? "" };
  return {
    tab: view.dataset.tab,
    filters,
    models: models.filter((model) => matches(model, filters.models)),
    measure: Math.max(data.measures.indexOf(state.get("show")), 0),
    a,
    b,
    sort: isKnown ? state.get("sort") : "dataset",
    descending: isKnown && state.get("order") === "down",
  };
}

function matches(name, filter) {
  const words = filter.toLowerCase().split(",").map((word) => word.trim()).filter(Boolean);
  return !words.length || words.some((word) => name.toLowerCase().includes(word));
}

function casesIn(view) {
  const { metric, scope } = view.dataset;
  return data.cases.filter(
    (item) =>
      [item.metric, "all"].includes(metric) && (scope === "all" || datasets.get(item.dataset)?.scope === scope),
  );
}

function gridRows(view, { measure, a, b }) {
  const byDataset = new Map();
  for (const item of casesIn(view)) {
    if (!byDataset.has(item.dataset)) byDataset.set(item.dataset, new Map());
    byDataset.get(item.dataset).set(item.model, item);
  }
  return [...byDataset].map(([name, cases]) => {
    const { metric } = cases.values().next().value;
    const value = (model) => cases.get(model)?.values[measure] ?? null;
    const isLoss = data.losses.includes(metric);
    // A lead in score is positive where `a` is better, so that metrics of both directions sort alike.
    const sign = measure === 0 && isLoss ? -1 : 1;
    const gap = value(a) === null || value(b) === null ? null : sign * (value(a) - value(b));
    return { name, cases, metric, value, gap, lowestIsBest: measure > 0 || isLoss, size: datasets.get(name)?.rows ?? null };
  });
}

function sorted(rows, { sort, descending }) {
  const keys = { dataset: (row) => row.name, rows: (row) => row.size, gap: (row) => row.gap };
  const key = keys[sort] ?? ((row) => row.value(sort.slice("model:".length)));
  return rows.sort((first, second) => {
    const [x, y] = [key(first), key(second)];
    if (x === null || y === null) return (x === null) - (y === null); // unknown values go last
    return (descending ? -1 : 1) * (sort === "dataset" ? collator.compare(x, y) : x - y);
  });
}

function gapName({ a, b, measure }) {
  return measure ? `${a} − ${b}` : `lead of ${a} over ${b}`;
}

function gapText(gap) {
  if (gap === null) return "-";
  if (Math.abs(gap) < 1e-12) return "0";
  const size = Math.abs(gap);
  return (gap > 0 ? "+" : "-") + (size < 5e-5 || size >= 1e4 ? size.toPrecision(4) : size.toFixed(4));
}

function sortingHeading(label, sort, choices) {
  const isSorted = sort === choices.sort;
  const descending = isSorted ? !choices.descending : sort !== "dataset";
  // A link, since a heading that holds a button is not repeated on each printed page.
  const anchor = link(label, { sort, order: descending ? "down" : "", at: "cases" });
  anchor.addEventListener("click", () => byId("cases-table").querySelector("[aria-sort] a").focus());
  const heading = element("th", sort === "dataset" ? "name" : "", anchor);
  if (isSorted) heading.ariaSort = choices.descending ? "descending" : "ascending";
  return heading;
}

function scoreCells(row, { models, measure }) {
  // Among all the models, so that a filter cannot make a loser look like the best.
  const values = [...row.cases.keys()].map(row.value).filter((value) => value !== null);
  const isRanked = !data.unranked.includes(data.measures[measure]);
  const best = Math[row.lowestIsBest ? "min" : "max"](...values);
  return models.map((model) => {
    const item = row.cases.get(model);
    if (!item) return element("td", "muted", "-");
    const isBest = isRanked && row.value(model) !== null && Math.abs(row.value(model) - best) < 1e-12;
    return element("td", item.failure ? "failed" : isBest ? "best" : "", caseLink(item.failure ?? item.texts[measure], item));
  });
}

function casesTable(rows, choices, isMixed) {
  const hasGap = choices.a && choices.b;
  const headings = [
    sortingHeading("dataset", "dataset", choices),
    sortingHeading("rows", "rows", choices),
    ...(hasGap ? [sortingHeading(gapName(choices), "gap", choices)] : []),
    ...choices.models.map((model) => sortingHeading(model, `model:${model}`, choices)),
  ];
  const cells = (row) => [
    element("td", "name", row.name, isMixed ? element("span", "muted", ` ${metricNames.get(row.metric)}`) : ""),
    element("td", "muted", row.size?.toLocaleString("en") ?? "-"),
    ...(hasGap ? [element("td", "gap", gapText(row.gap))] : []),
    ...scoreCells(row, choices),
  ];
  return withArrowKeys(tableOf("links", headings, rows.map(cells)));
}

function learnersTable(rows, { models }) {
  const cell = (item) => element("td", "name", item ? caseLink(item.learners, item) : "-");
  const headings = ["dataset", ...models].map((label) => element("th", "name", label));
  const cells = (row) => [element("td", "name", row.name), ...models.map((model) => cell(row.cases.get(model)))];
  return withArrowKeys(tableOf("links learners", headings, rows.map(cells)));
}

// Says what the table holds, which in print nothing else does.
function gridCaption(view, choices, counts) {
  const { measure, sort, descending } = choices;
  const metric = metricNames.get(view.dataset.metric) ?? "Each dataset's own metric";
  const scope = view.dataset.scope === "all" ? "" : `${view.dataset.scope} `;
  const part = counts.shown < counts.all ? `${counts.shown} of ` : "";
  const by = sort === "gap" ? `the ${measure ? "gap " : ""}${gapName(choices)}` : sort.replace(/^model:/, "");
  const order = sort === "dataset" ? "" : `, sorted by ${by}, ${descending ? "highest" : "lowest"} first`;
  const cut = counts.shown < counts.matching ? " There is no room for more; filter for the others." : "";
  const what = `${measure ? data.measures[measure] : metric} on ${part}${counts.all} ${scope}dataset`;
  return `${what}${counts.all === 1 ? "" : "s"}${order}.${cut}`;
}

function nothingMatches({ filters, models }) {
  const [what, filter] = models.length ? ["dataset", filters.datasets] : [data.noun, filters.models];
  return [`No ${what} in this tab matches “${filter}”. `, link("Clear the filters", { datasets: "", models: "" })];
}

let drawnChoices = "";

function drawGrid(state, view) {
  const choices = gridChoices(state, view);
  const models = ["", ...data.models[view.dataset.metric]];
  for (const [id, filter] of [["dataset-filter", choices.filters.datasets], ["model-filter", choices.filters.models]]) {
    if (byId(id).value !== filter) byId(id).value = filter; // or the caret would jump
  }
  setOptions(byId("measure"), data.measures, choices.measure);
  setOptions(byId("gap-a"), models, models.indexOf(choices.a));
  setOptions(byId("gap-b"), models, models.indexOf(choices.b));
  // Opening a case leaves the tables alone, so that closing it finds the cell that had the focus.
  if (drawnChoices === JSON.stringify(choices)) return;
  drawnChoices = JSON.stringify(choices);

  const all = gridRows(view, choices);
  const matching = sorted(all.filter((row) => matches(row.name, choices.filters.datasets)), choices);
  const rows = choices.models.length ? matching.slice(0, Math.ceil(MOST_CELLS / choices.models.length)) : [];
  const counts = { all: all.length, matching: matching.length, shown: rows.length };
  byId("shown").replaceChildren(...(rows.length ? [gridCaption(view, choices, counts)] : nothingMatches(choices)));
  byId("cases-table").replaceChildren(rows.length ? casesTable(rows, choices, view.dataset.metric === "all") : "");
  byId("pipelines-table")?.replaceChildren(...(rows.length ? [learnersTable(rows, choices)] : nothingMatches(choices)));
}

function connectGridControls() {
  for (const [id, key] of [["dataset-filter", "datasets"], ["model-filter", "models"]]) {
    // What is typed in one go is one step of the history.
    let typedAt = null;
    byId(id).oninput = () => {
      go({ [key]: byId(id).value, at: "cases" }, { replace: typedAt === location.hash });
      typedAt = location.hash;
    };
    byId(id).onblur = () => (typedAt = null);
  }
  byId("measure").onchange = () => go({ show: byId("measure").value, at: "cases" });
  byId("gap-a").onchange = byId("gap-b").onchange = () => {
    const [gap, versus] = [byId("gap-a").value, byId("gap-b").value];
    go({ gap, versus, ...(gap && versus ? { sort: "gap", order: "down" } : {}), at: "cases" });
  };
}
