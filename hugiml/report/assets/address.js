// All that a reader chooses is kept in the address, after its #, and nowhere else. A control only
// changes the address, and the page is drawn from it. So any state can be shared, and Back and
// Forward cannot leave a table that disagrees with its controls.
//
// Keys: tab; datasets and models (filters); show; sort and order; gap and versus; terms-dataset and
// terms-model; dataset and model (the open case); at (the section to scroll to).

function currentState() {
  return new URLSearchParams(location.hash.slice(1));
}

// The address after a change, in which an empty value removes its key.
function addressAfter(change) {
  const state = currentState();
  for (const [key, value] of Object.entries(change)) state.set(key, value ?? "");
  return `#${new URLSearchParams([...state].filter(([, value]) => value))}`;
}

function go(change, { replace = false } = {}) {
  const address = addressAfter(change);
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  draw();
}

// Makes an anchor lead to a change. Its address can be copied, or opened in a new tab.
function leadTo(anchor, change) {
  const refresh = () => (anchor.href = addressAfter(change));
  anchor.onpointerdown = anchor.onfocus = refresh;
  anchor.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
  };
  refresh();
  return anchor;
}
