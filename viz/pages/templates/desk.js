// One bite at a time, with those that were flagged first.
let chosen = null;  // its id and time
const actions = [];

const idOf = row => Number(row.dataset.bite);
const pending = (kind, row) => made.some(({ edit }) => edit.edit === kind && edit.bite_id === idOf(row));
const isAccepted = row => "accepted" in row.dataset || pending("accept", row);
const isGone = row => pending("delete", row) || pending("split", row)
  || made.some(({ edit }) => edit.edit === "recode" && edit.food_id === Number(one(".food", row).value));
const queue = () => [...all("[data-bite][data-first]"), ...all("[data-bite]:not([data-first])")].filter(row => !isGone(row));
const current = () => queue().find(row => idOf(row) === chosen?.id);
const told = row => `${one(".food", row).selectedOptions[0].text} at ${one(".time", row).value} s`;

function choose(row) {
  if (row && idOf(row) !== chosen?.id) film.loop(Number(row.dataset.time));
  chosen = row ? { id: idOf(row), time_s: Number(row.dataset.time) } : null;
  lay();
}

function lay() {
  const rows = queue(), row = current(), left = rows.filter(each => !isAccepted(each));
  const flagged = left.filter(each => "first" in each.dataset).length;
  const part = (tag, text, className = "") => Object.assign(document.createElement(tag), { textContent: text, className });
  if (row && one("#move").dataset.for !== row.dataset.bite) {
    one("#move").dataset.for = row.dataset.bite;
    one("#move [name=food]").value = one(".food", row).value;
  }
  one("#caption").replaceChildren(...!row ? [rows.length ? "…" : "There are no bites."] : [
    part("strong", `${row.dataset.number ? `Bite ${row.dataset.number}` : "Eaten"}: ${told(row)}`),
    ` ${one("[data-size]", row)?.dataset.size ?? ""} `,
    part("span", `${one(".notes", row).textContent}${pending("accept", row) ? "accepted" : ""}`, "flag"),
    part("span", ` ${rows.indexOf(row) + 1} of ${rows.length} · ${left.length} not accepted, ${flagged} of them flagged`, "muted"),
  ]);
  for (const side of ["before", "after"]) {
    const sources = [row && one(`img[alt=${side}]`, row)?.getAttribute("src"), row?.dataset.outline];
    all(`#${side} img`).forEach((image, at) => {
      image.hidden = !sources[at];
      if (sources[at] && image.getAttribute("src") !== sources[at]) image.src = sources[at];
    });
  }
  one("#marks").replaceChildren(...rows.map(each => {
    const mark = part("i", "", each === row ? "chosen" : isAccepted(each) ? "accepted" : "first" in each.dataset ? "first" : "");
    mark.style.left = `${Math.min(100 * each.dataset.time / one("#scrub").max, 100)}%`;
    mark.onclick = () => choose(each);
    return mark;
  }));
  // A server lists each under "Corrections in force" within a moment.
  one("#made").replaceChildren(...made.filter(({ edit }) => live ? fault : edit.edit !== "accept").map(({ edit, words }) => {
    const item = part("li", `${words} `), button = part("button", "Undo");
    button.onclick = () => undo(edit);
    item.append(button);
    return item;
  }));
  for (const tick of all(".tick")) tick.disabled = made.some(({ edit }) => edit.text === tick.dataset.text);
  if (!live) for (const each of all("[data-bite]")) each.classList.toggle("gone", isGone(each));
}

const neighbour = by => queue()[queue().indexOf(current()) + by];
const nearest = () => queue().reduce((a, b) =>
  a && Math.abs(a.dataset.time - chosen?.time_s) <= Math.abs(b.dataset.time - chosen?.time_s) ? a : b, null);

function act(edit, words) {
  actions.push({ edit: make(edit, words), at: chosen });
}

function decide(kind, word) {
  const row = current(), next = neighbour(1);
  if (!row) return;
  if (kind === "delete" || !isAccepted(row)) act({ edit: kind, bite_id: idOf(row) }, `${word} the bite of ${told(row)}`);
  choose(next ?? current() ?? nearest());
}

function takeBack() {
  const last = actions.pop();
  if (!last) return;
  undo(last.edit);
  chosen = last.at;
  if (chosen) film.loop(chosen.time_s);
  lay();
}

const KEYS = {
  n: () => choose(neighbour(1) ?? current()),
  p: () => choose(neighbour(-1) ?? current()),
  a: () => decide("accept", "Accepted"),
  d: () => decide("delete", "Deleted"),
  u: takeBack,
  k: film.toggle,
  j: () => film.step(-1),
  l: () => film.step(1),
};

// Seconds or m:ss, parted by spaces or semicolons, or by commas that are no decimal marks.
function timesIn(input) {
  const words = input.value.split(/,?\s+|;|(?<=\.\d+),/).filter(Boolean);
  const times_s = words.map(word => /^(\d+:){0,2}\d+([.,]\d+)?$/.test(word)
    ? word.replace(",", ".").split(":").reduce((sum, part) => 60 * sum + Number(part), 0) : NaN);
  const unclear = words.length === 1 && words[0].includes(",");  // "12,15": one time, or two?
  const fine = !unclear && times_s.length <= 1000 && times_s.every(each => each <= applied.latest_s);
  input.setCustomValidity(fine && words.length ? "" : `Give seconds up to ${applied.latest_s}, with spaces between them.`);
  input.oninput = () => input.setCustomValidity("");
  return input.reportValidity() ? times_s.sort((a, b) => a - b) : null;
}

function newIds(count) {
  nextId += count;
  return nextId - count;
}

const number = input => input.value ? input.valueAsNumber : null;
const FORMS = {
  add: ({ time, food, volume }) => [
    { edit: "add", bite_id: newIds(1), time_s: number(time), food_id: Number(food.value), volume_ml: number(volume) },
    `A bite of ${food.selectedOptions[0].text} at ${time.value} s`,
  ],
  split: ({ times }, times_s = timesIn(times)) => times_s && current() && [
    { edit: "split", bite_id: chosen.id, times_s, first_id: newIds(times_s.length) },
    `Split the bite of ${told(current())} in ${times_s.length}`,
  ],
  recode: ({ food, times }, times_s = timesIn(times)) => times_s && [
    { edit: "recode", food_id: Number(food.value), times_s, first_id: newIds(times_s.length) },
    `A coder's ${times_s.length} times for ${food.selectedOptions[0].text}`,
  ],
  bound({ start, end }) {
    end.setCustomValidity(end.value && number(end) <= number(start) ? "The end must come after the start." : "");
    start.oninput = end.oninput = () => end.setCustomValidity("");
    return end.reportValidity() && [{ edit: "bound", start_s: number(start), end_s: number(end) }, "The meal's start and end"];
  },
};

for (const [id, read] of Object.entries(FORMS)) {
  one(`#${id}`).onsubmit = event => {
    event.preventDefault();
    const found = read(event.target.elements);
    if (!found) return;
    act(...found);
    if (id !== "bound") event.target.reset();
    document.activeElement.blur();  // so that the keys work again
    choose(current() ?? nearest());
  };
}

// It fills in the bite's row of the table.
one("#move").onsubmit = event => {
  event.preventDefault();
  const row = current(), { time, food } = event.target.elements;
  if (!row) return;
  one(".time", row).value = time.value || one(".time", row).value;
  one(".food", row).value = food.value;
  time.value = "";
  document.activeElement.blur();
  one(".time", row).dispatchEvent(new Event("change", { bubbles: true }));
  dispatchEvent(new Event("corrected"));
};

one("#recode").onchange = ({ target }) => {
  if (target.name !== "coded") return;
  target.form.elements.times.value = target.value;
  target.form.elements.times.setCustomValidity("");
};

addEventListener("click", ({ target }) => {
  KEYS[target.closest("[data-key]")?.dataset.key]?.();
  if (target.matches(".tick")) act({ edit: "tick", text: target.dataset.text }, `Ticked off “${target.dataset.text}”`);
  if (target.dataset.watch) {
    film.loop(Number(target.dataset.watch));
    one("#desk").scrollIntoView({ block: "nearest" });
  }
  if (target.matches(".now")) {
    const input = target.previousElementSibling, now = film.now().toFixed(1);
    input.value = input.name === "times" ? `${input.value} ${now}`.trim() : now;
    input.setCustomValidity("");
  }
  if (target.matches("[data-bite] img") && !isGone(target.closest("tr"))) {
    choose(target.closest("tr"));
    one("#desk").scrollIntoView({ block: "nearest" });
  }
});

// A key acts only on a bite that can be seen, and a key that is held down decides nothing.
addEventListener("keydown", event => {
  const typing = event.target.matches("input:not([type=range], [type=checkbox]), select");
  if (event.key === "Escape" || (event.key === "Enter" && event.target.matches("#by, #why, #details input"))) event.target.blur();
  const { top, bottom } = one("#desk .views").getBoundingClientRect(), key = event.key.toLowerCase();
  if (typing || event.ctrlKey || event.metaKey || event.altKey || bottom < 0 || top > innerHeight) return;
  if (!Object.hasOwn(KEYS, key) || (event.repeat && "adu".includes(key))) return;
  event.preventDefault();
  KEYS[key]();
});

addEventListener("corrected", lay);
addEventListener("failed", lay);
addEventListener("shown", () => choose(current() ?? nearest()));
choose(queue().find(row => !isAccepted(row)) ?? queue()[0]);
refresh();
