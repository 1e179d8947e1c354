// The corrections are those already applied, then whatever now differs from the page as built.
const applied = JSON.parse(document.getElementById("applied").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
let added = [], nextId = applied.next_id, saves = [];
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const unsaved = () => !same(edits(), saves.at(-1) ?? applied.edits);

function biteEdits(row) {
  const bite_id = Number(row.dataset.bite), time = one(".time", row), food = one(".food", row);
  if (one(".delete", row).checked) return [{ edit: "delete", bite_id }];
  const edits = [];
  if (time.valueAsNumber !== Number(time.defaultValue))
    edits.push({ edit: "retime", bite_id, time_s: time.valueAsNumber });
  if (!food.selectedOptions[0].defaultSelected)
    edits.push({ edit: "reassign", bite_id, food_id: Number(food.value) });
  return edits;
}

function foodEdits(row) {
  const food_id = Number(row.dataset.food), name = one(".name", row), into = one(".merge", row);
  const edits = into.value ? [{ edit: "merge", food_id, into_id: Number(into.value) }] : [];
  if (name.value !== name.defaultValue) edits.push({ edit: "rename", food_id, name: name.value });
  return edits;
}

// The row of the food that this one ends up as, or null if its merges go round in a circle.
function heir(row) {
  for (const seen = new Set(); !seen.has(row);) {
    seen.add(row);
    const into = one(".merge", row).value;
    if (!into) return row;
    row = one(`[data-food="${into}"]`);
  }
  return null;
}

// Whatever `mealscope correct` would refuse, or could not all carry out, is pointed out instead.
function valid() {
  const names = new Map();
  for (const row of all("[data-food]")) {
    const last = heir(row), name = one(".name", row), typed = name.value !== name.defaultValue;
    one(".merge", row).setCustomValidity(last ? "" : "These merges go round in a circle. Set one to “no other”.");
    if (typed && !names.has(last)) names.set(last, name.value);
    name.setCustomValidity(typed && names.get(last) !== name.value ? "Merged foods have one name. Type it once." : "");
  }
  const kept = all("[data-bite]").filter(row => !one(".delete", row).checked);
  return [...kept.map(row => one(".time", row)), ...all("[data-food] .merge"), ...all("[data-food] .name")]
    .every(control => control.reportValidity());
}

function edits() {
  const undone = all(".undo:checked").map(box => applied.edits[box.value]);
  const neverAdded = undone.filter(each => each.edit === "add").map(each => each.bite_id);
  const fresh = all("[data-bite], [data-food]").flatMap(row => {
    const own = row.dataset.bite ? biteEdits(row) : foodEdits(row);
    row.classList.toggle("changed", own.length > 0);
    return own;
  });
  // Names come last, so that one typed for a merged food names what it became.
  fresh.sort((a, b) => (a.edit === "rename") - (b.edit === "rename"));
  return [...applied.edits, ...added, ...fresh]
    .filter(each => !undone.includes(each) && !neverAdded.includes(each.bite_id));
}

function refresh() {
  one("#saving").hidden = same(edits(), applied.edits) && !unsaved();
  one("#count").textContent = edits().length;
}

one("#add").onsubmit = event => {
  event.preventDefault();
  const { time, food, volume } = event.target.elements;
  const bite = { edit: "add", bite_id: nextId++, time_s: time.valueAsNumber,
    food_id: Number(food.value), volume_ml: volume.value ? volume.valueAsNumber : null };
  const item = document.createElement("li"), undo = document.createElement("button");
  undo.textContent = "Undo";
  undo.onclick = () => { added = added.filter(each => each !== bite); item.remove(); refresh(); };
  item.append(`A bite of ${food.selectedOptions[0].text} at ${bite.time_s} s `, undo);
  one("#added").append(item);
  added.push(bite);
  event.target.reset();
  refresh();
};

function download(file) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)]));
  link.download = "corrections.json";
  link.click();
}

one("#save").onclick = () => {
  if (!valid()) return;
  download({ format_version: 1, log: applied.log, based_on: applied.edits, saved_before: saves, edits: edits() });
  if (unsaved()) saves.push(edits());
};

addEventListener("input", refresh);
addEventListener("pageshow", refresh);
addEventListener("beforeunload", event => { if (unsaved()) event.preventDefault(); });
for (const cell of all("td.pictures")) cell.onclick = () => cell.parentNode.classList.toggle("zoomed");
