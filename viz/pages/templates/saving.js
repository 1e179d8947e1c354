// Offline, the corrections are saved as a file. A server takes each at once, and gives the page anew.
const SETTLE_MS = 400;  // after the last key, so that quick work never waits for the tables
let saves = [], attempt = [], sending = false, fault = "", fresh = null, timer;
const saved = () => saves.at(-1) ?? applied.edits;
const unsaved = () => !same(edits(), saved());

function refresh() {
  const pending = unsaved();
  one("#saving").hidden = live ? !(fault && pending) : same(edits(), applied.edits) && !pending;
  one("#count").textContent = edits().length;
  one("#fault").textContent = fault;
  if (!live) return;
  one("#status").textContent = pending ? (sending ? "Saving…" : "Not saved") : "Saved";
  one("#details").ariaBusy = Boolean(pending || fresh);
}

function download() {
  const file = { format_version: 1, log: applied.log, based_on: applied.edits, saved_before: saves, edits: edits() };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)]));
  link.download = "corrections.json";
  link.click();
}

async function send() {
  if (sending) return;
  sending = true;
  try {
    while (unsaved() && valid()) {
      refresh();
      // The last attempt may have been applied although its answer was lost.
      const file = { format_version: 1, log: applied.log, based_on: saved(), saved_before: [attempt], edits: edits() };
      attempt = file.edits;
      const headers = { "Content-Type": "application/json" };
      const answer = await fetch("corrections", { method: "POST", headers, body: JSON.stringify(file) });
      const text = await answer.text();
      if (!answer.ok) throw new Error(text);
      saves.push(file.edits);
      [fresh, fault] = [text, ""];
    }
  } catch (error) {
    fault = `Not saved. ${error instanceof TypeError ? "The review has stopped." : error.message}`;
    dispatchEvent(new Event("failed"));
  }
  sending = false;
  refresh();
  showSoon();
}

function showSoon() {
  clearTimeout(timer);
  if (fresh) timer = setTimeout(show, SETTLE_MS);
}

// Nothing is taken from under a person's hands.
function show() {
  const inUse = one(":is(#headline, #details) :is(:active, :is(input:not([type=checkbox]), select):focus)");
  if (sending || unsaved() || inUse) return showSoon();
  const page = new DOMParser().parseFromString(fresh, "text/html"), open = one("details")?.open;
  // Laying out 300 rows that nobody is looking at would make the clip stutter.
  const [rows, were] = [page, document].map(each => one("#bites", each)?.parentNode);
  if (were?.getBoundingClientRect().top > 2 * innerHeight)
    rows.style.cssText = `content-visibility: auto; contain-intrinsic-height: auto ${were.offsetHeight}px`;
  for (const plot of all(".js-plotly-plot")) Plotly.purge(plot);
  for (const id of ["lead", "headline", "details", "plots"]) one(`#${id}`).replaceWith(page.getElementById(id));
  for (const foods of all("#desk [name=food]")) {
    const chosen = foods.value;
    foods.innerHTML = one("#desk [name=food]", page).innerHTML;
    if (one(`[value="${chosen}"]`, foods)) foods.value = chosen;
  }
  if (open && one("details")) one("details").open = true;
  applied = json("applied", page);
  [nextId, made, saves, fresh] = [Math.max(nextId, applied.next_id), [], [], null];
  drawAll();
  refresh();
  dispatchEvent(new Event("shown"));
}

one("#save").onclick = () => {
  if (!valid()) return;
  download();
  if (unsaved() && !live) saves.push(edits());
};

for (const name of ["input", "pageshow", "corrected"]) addEventListener(name, refresh);
addEventListener("beforeunload", event => { if (unsaved()) event.preventDefault(); });
if (live) {
  attempt = applied.edits;
  for (const name of ["change", "corrected"]) addEventListener(name, send);
  addEventListener("keydown", showSoon);
}
