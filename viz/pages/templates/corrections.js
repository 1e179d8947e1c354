// The corrections are those already applied, then whatever now differs from the page as built,
// then those made at the desk.
const json = (id, page = document) => JSON.parse(page.getElementById(id).textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
const live = json("live");
let applied = json("applied"), nextId = applied.next_id, made = [];
const signatures = new WeakMap();  // by row

// Python may order an edit's fields otherwise, and leaves out those that are empty.
const spelled = edit => JSON.stringify(Object.entries(edit).filter(([, value]) => value || value === 0).sort());
const same = (a, b) => a.length === b.length && a.every((edit, at) => spelled(edit) === spelled(b[at]));

// A reason serves one correction.
function signature() {
  const fields = { by: one("#by").value.trim(), why: one("#why").value.trim(), blind: live?.blind };
  one("#why").value = "";
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
}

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
  const judged = one(".judge", row);
  if (judged?.value) edits.unshift({ edit: "judge", food_id, share: judged.valueAsNumber / 100 });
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
  const kept = all("[data-bite].changed").filter(row => !one(".delete", row).checked);
  return [...kept.map(row => one(".time", row)), ...all("[data-food] .merge"), ...all("[data-food] input")]
    .every(control => control.reportValidity());
}

const idsMade = edit => edit.edit === "add" ? [edit.bite_id] : (edit.times_s ?? []).map((_, at) => edit.first_id + at);

// Without the undone edits, and those of a bite that is gone by their turn or never came to be.
function possible(edits, undone) {
  const gone = new Set();
  return edits.filter(edit => {
    const dropped = undone.has(edit) || gone.has(edit.bite_id);
    if (dropped) idsMade(edit).forEach(id => gone.add(id));
    else if (["delete", "split"].includes(edit.edit)) gone.add(edit.bite_id);
    return !dropped;
  });
}

function edits() {
  const before = [...applied.edits], undone = new Set();
  for (const why of all(".why").filter(each => each.value !== each.defaultValue)) {
    const at = why.closest("tr").dataset.edit;
    before[at] = { ...before[at], why: why.value };
  }
  for (const box of all(".undo:checked")) undone.add(before[box.value]);
  const differences = (rows, own) => all(rows).filter(row => signatures.has(row)).flatMap(row => {
    const found = own(row).map(edit => ({ ...edit, ...signatures.get(row) }));
    row.classList.toggle("changed", found.length > 0);
    return found;
  });
  const foods = differences("[data-food]", foodEdits);
  // Names come last, so that one typed for a merged food names what it became.
  foods.sort((a, b) => (a.edit === "rename") - (b.edit === "rename"));
  return possible([...before, ...differences("[data-bite]", biteEdits), ...made.map(each => each.edit), ...foods], undone);
}

function make(edit, words) {
  edit = { ...edit, ...signature() };
  made.push({ edit, words });
  dispatchEvent(new Event("corrected"));
  return edit;
}

// Whether or not it has been applied meanwhile.
function undo(edit) {
  const at = applied.edits.findLastIndex(each => spelled(each) === spelled(edit));
  if (made.some(each => each.edit === edit)) made = made.filter(each => each.edit !== edit);
  else if (at >= 0) one(`.undo[value="${at}"]`).checked = true;
  dispatchEvent(new Event("corrected"));
}

function sign({ target }) {
  const row = target.closest("[data-bite], [data-food]");
  if (row) signatures.set(row, { ...signatures.get(row), ...signature() });
}
addEventListener("input", sign, true);
addEventListener("change", sign, true);
