// Draws the page from its address, at the start and after every change.

const views = [...document.querySelectorAll(".view")];
const tabs = [...document.querySelectorAll("#tabs a")];

function draw() {
  const state = currentState();
  const view = views.find((section) => section.dataset.tab === state.get("tab")) ?? views[0];
  for (const section of views) section.classList.toggle("elsewhere", section !== view);
  for (const tab of tabs) {
    tab.ariaCurrent = tab.dataset.tab === view.dataset.tab ? "true" : null;
    leadTo(tab, { tab: tab.dataset.tab, at: "" });
  }
  if (byId("cases-table")) drawGrid(state, view);
  if (byId("terms-table")) drawTerms(state, view);
  drawCase(state);
}

// A plain #section would drop the rest of the address.
function connectSectionLinks() {
  for (const anchor of document.querySelectorAll('header a[href^="#"]')) {
    const name = decodeURIComponent(anchor.hash.slice(1));
    leadTo(anchor, { at: name }).addEventListener("click", (event) => event.defaultPrevented && showSection(name));
  }
}

function showSection(name) {
  const section = [...document.querySelectorAll("main > section")].find(({ id }) => id && id === name);
  if (!section) return;
  section.scrollIntoView();
  Object.assign(section, { tabIndex: -1 }).focus({ preventScroll: true });
}

// Paper cannot scroll, so print.css shrinks a table's type by how many characters its rows need.
function measureTables() {
  const WRAPPED_NAME = 22, PADDING = 2;
  for (const table of document.querySelectorAll("table")) {
    const widths = [];
    for (const row of table.rows) {
      for (const cell of row.cells) {
        const words = cell.tagName === "TH" ? cell.textContent.split(/[\s-]/) : [cell.textContent];
        const longest = Math.max(...words.map((word) => word.length));
        const width = cell.matches("td.name") ? Math.min(longest, WRAPPED_NAME) : longest;
        widths[cell.cellIndex] = Math.max(widths[cell.cellIndex] ?? 0, width + PADDING);
      }
    }
    table.style.setProperty("--characters", widths.reduce((sum, width) => sum + width, 0));
  }
}

document.querySelectorAll(".command").forEach(withCopyButton);
if (byId("cases-table")) connectGridControls();
if (byId("failures-table")) drawFailures();
connectDialog();
connectSectionLinks();
addEventListener("hashchange", draw);
addEventListener("beforeprint", measureTables);
draw();
showSection(currentState().get("at"));
