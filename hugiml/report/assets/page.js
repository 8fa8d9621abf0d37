"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const datasets = new Map(data.datasets.map((dataset) => [dataset.name, dataset]));
const views = [...document.querySelectorAll(".view")];
const tabs = [...document.querySelectorAll("#views button")];
const MOST_CELLS = 5000;
let view = views[0];
let sort = { column: 0, sign: 1 };

// Text only ever enters the page as text nodes, so no name can become markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function button(label, onclick) {
  return Object.assign(element("button", "", label), { type: "button", onclick });
}

function table({ header, rows, names }) {
  const row = (tag, cells) =>
    element("tr", "", ...cells.map((cell, i) => element(tag, i < names ? "name" : "", cell)));
  const body = element("tbody", "", ...rows.map((cells) => row("td", cells)));
  return element("table", "", element("thead", "", row("th", header)), body);
}

function showCase(item) {
  const about = datasets.get(item.dataset);
  const parts = [element("h2", "", `${item.model} on ${item.dataset}`)];
  if (about) {
    const positive = about.positive ? `; positive class: ${about.positive}` : "";
    parts.push(element("p", "muted", `${about.task}, ${about.rows} rows, ${about.columns} features${positive}`));
  }
  if (!item.folds) parts.push(element("p", "", "This run has too many folds for one page; see folds.csv."));
  else if (item.folds.rows.length) parts.push(element("div", "scroll", table(item.folds)));
  for (const [title, text] of item.pipelines ?? []) parts.push(element("h3", "", title), element("pre", "", text));
  if (item.failure) parts.push(element("h3", "", `Failed: ${item.failure}`), element("pre", "", item.error));
  if (item.command) parts.push(element("h3", "", "Run it again"), element("pre", "command", item.command));
  byId("detail-body").replaceChildren(...parts);
  byId("detail").showModal();
}

function casesInView() {
  const { metric, scope } = view.dataset;
  return data.cases.filter(
    (item) =>
      [item.metric, "all"].includes(metric) && (scope === "all" || datasets.get(item.dataset)?.scope === scope),
  );
}

function matches(name, filter) {
  const words = byId(filter).value.toLowerCase().split(",");
  return words.some((word) => (word.trim() || words.length === 1) && name.toLowerCase().includes(word.trim()));
}

function gridRows(models, measure) {
  const rows = new Map();
  for (const item of casesInView().filter((item) => matches(item.dataset, "dataset-filter"))) {
    if (!rows.has(item.dataset)) rows.set(item.dataset, new Map());
    rows.get(item.dataset).set(item.model, item);
  }
  return [...rows].map(([name, byModel]) => {
    const items = models.map((model) => byModel.get(model));
    const values = items.map((item) => item?.values[measure] ?? null);
    return { items, values, keys: [name, datasets.get(name)?.rows ?? null, ...values] };
  });
}

function compareRows(a, b) {
  const [x, y] = [a.keys[sort.column] ?? null, b.keys[sort.column] ?? null];
  if (x === null || y === null) return (x === null) - (y === null); // unknown values go last
  return sort.sign * (sort.column ? x - y : x.localeCompare(y, undefined, { numeric: true }));
}

function gridRow({ items, values, keys }, measure) {
  const metric = items.find(Boolean)?.metric;
  const lowest = measure > 0 || data.losses.includes(metric);
  const ranked = data.unranked.includes(data.measures[measure]) ? [] : values.filter((value) => value !== null);
  const best = Math[lowest ? "min" : "max"](...ranked);
  const cells = items.map((item, i) => {
    if (!item) return element("td", "muted", "-");
    const isBest = values[i] !== null && Math.abs(values[i] - best) < 1e-12;
    const label = item.failure ?? item.texts[measure];
    return element("td", item.failure ? "failed" : isBest ? "best" : "", button(label, () => showCase(item)));
  });
  const name = Object.assign(element("td", "name", keys[0]), { title: keys[0] });
  if (view.dataset.metric === "all" && metric) name.append(element("span", "muted", ` ${metric}`));
  return element("tr", "", name, element("td", "muted", keys[1]?.toLocaleString("en") ?? "-"), ...cells);
}

function drawGrid() {
  const measure = byId("measure").selectedIndex;
  const models = data.models[view.dataset.metric].filter((model) => matches(model, "model-filter"));
  const rows = gridRows(models, measure).sort(compareRows);
  const shown = rows.slice(0, Math.ceil(MOST_CELLS / Math.max(models.length, 1)));
  const headings = ["dataset", "rows", ...models].map((label, column) => {
    const heading = element("th", column ? "" : "name", button(label, () => sortBy(column)));
    if (column === sort.column) heading.ariaSort = sort.sign > 0 ? "ascending" : "descending";
    return heading;
  });
  byId("grid").replaceChildren(
    element("thead", "", element("tr", "", ...headings)),
    element("tbody", "", ...shown.map((row) => gridRow(row, measure))),
  );
  byId("shown").textContent =
    shown.length < rows.length ? `The first ${shown.length} of ${rows.length} datasets; filter for others.` : "";
  if (data.cases.some((item) => item.learners)) drawLearners(models, shown);
}

function drawLearners(models, rows) {
  const cell = (item) => element("td", "name", item ? button(item.learners, () => showCase(item)) : "-");
  const row = ({ items, keys }) => element("tr", "", element("td", "name", keys[0]), ...items.map(cell));
  const headings = ["dataset", ...models].map((label) => element("th", "name", label));
  byId("learners").replaceChildren(
    element("thead", "", element("tr", "", ...headings)),
    element("tbody", "", ...rows.map(row)),
  );
  byId("pipelines").hidden = false;
}

function sortBy(column) {
  sort = { column, sign: column === sort.column ? -sort.sign : column ? -1 : 1 };
  drawGrid();
  byId("grid").querySelectorAll("th button")[column].focus();
}

function drawTerms() {
  const items = casesInView().filter((item) => item.terms);
  const choice = byId("terms-case");
  byId("terms").hidden = !items.length;
  choice.replaceChildren(...items.map((item) => new Option(`${item.dataset}: ${item.model}`)));
  choice.onchange = () => {
    const { terms } = items[choice.selectedIndex];
    byId("terms-table").replaceChildren(table(terms));
    byId("terms-caption").textContent = terms.caption;
  };
  if (items.length) choice.onchange();
}

function showView(index) {
  view = views[index];
  views.forEach((section, i) => (section.hidden = i !== index));
  tabs.forEach((tab, i) => (tab.ariaPressed = i === index));
  drawGrid();
  drawTerms();
}

if (views.length) {
  byId("measure").append(...data.measures.map((measure) => new Option(measure)));
  for (const id of ["dataset-filter", "model-filter", "measure"]) byId(id).oninput = drawGrid;
  tabs.forEach((tab, i) => (tab.onclick = () => showView(i)));
  byId("cases").hidden = false;
  if (tabs.length) byId("views").hidden = false;
  showView(0);
}
