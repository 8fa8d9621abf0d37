// Single cases: the one that is open, the one whose terms are shown, and those that failed.

const MOST_FAILURE_LINKS = 2000;

function caseParts(item) {
  const about = datasets.get(item.dataset);
  const parts = [element("h2", "", `${item.model} on ${item.dataset}`)];
  if (about) {
    const positive = about.positive ? `; positive class: ${about.positive}` : "";
    const size = `${about.rows.toLocaleString("en")} rows, ${about.columns.toLocaleString("en")} features`;
    parts.push(element("p", "muted", `${about.task}, ${size}${positive}; scored by ${metricNames.get(item.metric)}`));
  }
  if (item.failure) parts.push(element("h3", "", `Failed: ${item.failure}`), element("pre", "", item.error));
  if (!item.folds) parts.push(element("p", "", "This run has too many folds for one page; see folds.csv."));
  else if (item.folds.rows.length) parts.push(element("div", "scroll", textTable("folds", item.folds)));
  for (const [title, text] of item.pipelines ?? []) parts.push(element("h3", "", title), element("pre", "", text));
  if (item.command) {
    parts.push(element("h3", "", "Run it again"), withCopyButton(element("div", "command", element("pre", "", item.command))));
  }
  return parts;
}

function caseNamed(items, dataset, model) {
  return items.find((item) => item.dataset === dataset && item.model === model);
}

let openCase;

function drawCase(state) {
  const item = caseNamed(data.cases, state.get("dataset"), state.get("model"));
  if (item === openCase) return;
  openCase = item;
  byId("detail-body").replaceChildren(...(item ? caseParts(item) : []));
  // A dialog would be printed on every page, and cut at its height, so paper gets a plain copy.
  byId("printed-case").replaceChildren(...(item ? caseParts(item) : []));
  if (!item) byId("detail").close();
  else if (!byId("detail").open) byId("detail").showModal();
}

function connectDialog() {
  const dialog = byId("detail");
  dialog.onclose = () => {
    if (openCase && !dialog.open) go({ dataset: "", model: "" });
  };
}

function drawTerms(state, view) {
  const items = casesIn(view).filter((item) => item.terms);
  const item = caseNamed(items, state.get("terms-dataset"), state.get("terms-model")) ?? items[0];
  const choice = byId("terms-case");
  const title = ({ dataset, model }) => `${model} on ${dataset}`;
  setOptions(choice, items.map(title), items.indexOf(item));
  choice.disabled = !item;
  choice.onchange = () => {
    const { dataset, model } = items[choice.selectedIndex];
    go({ "terms-dataset": dataset, "terms-model": model, at: "terms" });
  };
  byId("terms-caption").textContent = item ? `${title(item)}. ${item.terms.caption}` : "No case in this tab has terms.";
  byId("terms-table").replaceChildren(item ? textTable("terms", item.terms) : "");
}

// A link to each failed case, whatever the tab and the filters.
function drawFailures() {
  const failed = data.cases.filter((item) => item.failure);
  const links = new Map();
  for (const item of failed.slice(0, MOST_FAILURE_LINKS)) {
    if (links.has(item.model)) links.get(item.model).push(", ");
    else links.set(item.model, []);
    links.get(item.model).push(caseLink(item.dataset, item));
  }
  const rest = failed.length - MOST_FAILURE_LINKS;
  byId("failures-table").replaceChildren(
    ...[...links].map(([model, own]) => element("p", "", `${model} on `, ...own)),
    rest > 0 ? element("p", "", `The other ${rest} are in the table of every case.`) : "",
  );
}
