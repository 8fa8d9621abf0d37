// The run's data, and the pieces that the script builds the page from.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const datasets = new Map(data.datasets.map((dataset) => [dataset.name, dataset]));
const metricNames = new Map(data.metrics);

// Text only ever enters the page as text nodes, so no name can become markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function link(label, change) {
  return leadTo(element("a", "", label), change);
}

function caseLink(label, item) {
  return link(label, { dataset: item.dataset, model: item.model });
}

// From the cells of its heading, and those of each row.
function tableOf(className, headings, rows) {
  const body = element("tbody", "");
  for (const cells of rows) body.append(element("tr", "", ...cells));
  return element("table", className, element("thead", "", element("tr", "", ...headings)), body);
}

function textTable(className, { header, rows, names }) {
  const cells = (tag, texts) => texts.map((text, i) => element(tag, i < names ? "name" : "", text));
  return tableOf(className, cells("th", header), rows.map((texts) => cells("td", texts)));
}

function setOptions(select, labels, chosen) {
  const isSame = labels.length === select.length && labels.every((label, i) => select[i].value === label);
  if (!isSame) select.replaceChildren(...labels.map((label) => new Option(label || "…", label)));
  select.selectedIndex = chosen;
}

// Gives a box with a command its button. The command stays selected, in case copying is refused.
function withCopyButton(box) {
  const button = element("button", "", "Copy");
  button.ariaLive = "polite";
  button.onclick = () => {
    getSelection().selectAllChildren(box.querySelector("pre"));
    // navigator.clipboard is missing on pages that are served without TLS.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  box.append(button);
  return box;
}

// The Tab key stops at one cell of a table of links, and the arrow keys lead to the others.
function withArrowKeys(table) {
  const links = table.tBodies[0].querySelectorAll("a");
  links.forEach((anchor, i) => (anchor.tabIndex = i ? -1 : 0));
  table.tBodies[0].onkeydown = (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    let cell = event.target.closest("td");
    if (!step || !cell || event.altKey || event.metaKey) return;
    do cell = table.tBodies[0].rows[cell.parentNode.sectionRowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
    while (cell && !cell.querySelector("a"));
    if (!cell) return;
    event.preventDefault();
    table.querySelector('a[tabindex="0"]').tabIndex = -1;
    Object.assign(cell.querySelector("a"), { tabIndex: 0 }).focus();
  };
  return table;
}
