// The corrections are those already applied, then whatever now differs from the page as built.
const applied = JSON.parse(document.getElementById("applied").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
let added = [], nextId = applied.next_id, saved = JSON.stringify(applied.edits);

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
  if (into.value) return [{ edit: "merge", food_id, into_id: Number(into.value) }];
  return name.value === name.defaultValue ? [] : [{ edit: "rename", food_id, name: name.value }];
}

function edits() {
  const undone = all(".undo:checked").map(box => applied.edits[box.value]);
  const neverAdded = undone.filter(each => each.edit === "add").map(each => each.bite_id);
  const fresh = all("[data-bite], [data-food]").flatMap(row => {
    const own = row.dataset.bite ? biteEdits(row) : foodEdits(row);
    row.classList.toggle("changed", own.length > 0);
    return own;
  });
  return [...applied.edits, ...added, ...fresh]
    .filter(each => !undone.includes(each) && !neverAdded.includes(each.bite_id));
}

function refresh() {
  one("#saving").hidden = JSON.stringify(edits()) === JSON.stringify(applied.edits);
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

one("#save").onclick = () => {
  if (!all("[data-bite] .time").every(time => time.reportValidity())) return;
  const file = { format_version: 1, log: applied.log, based_on: applied.edits, edits: edits() };
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify(file, null, 1)]));
  link.download = "corrections.json";
  link.click();
  saved = JSON.stringify(file.edits);
};

addEventListener("input", refresh);
addEventListener("pageshow", refresh);
addEventListener("beforeunload", event => { if (JSON.stringify(edits()) !== saved) event.preventDefault(); });
for (const cell of all("td.pictures")) cell.onclick = () => cell.parentNode.classList.toggle("zoomed");
