// Fills in the figures that plots.js draws, for the chosen source, food and region.
{
  const { regions, countries, colours, fewest, ranked } = JSON.parse(document.getElementById("drawn").textContent);
  const [source, food, region] = ["source", "food", "region"].map(id => document.getElementById(id));
  const EMPTY = "#eef1f4", FEW = "#cfd5dc", BLUE = "#86b6de";
  const literal = text => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const percent = share => `${(100 * share).toFixed(1)}%`;
  const described = ([name, posts, share, low, high]) =>
    `${literal(name)}: ${posts}, or ${percent(share)} (${percent(low)} to ${percent(high)})`;
  const blue = strength => `rgb(${[222, 235, 247].map((pale, i) => Math.round(pale + strength * ([8, 69, 148][i] - pale)))})`;
  const key = (name, color) => ({ x: [null], y: [null], mode: "markers", name, marker: { color, size: 12, symbol: "square" } });

  function byFavourite(places) {
    const favourite = ({ foods: [first, second] }) => first?.[1] >= fewest && first[1] !== second?.[1] ? first[0] : null;
    const wins = new Map();
    for (const name of places.map(favourite)) if (name) wins.set(name, (wins.get(name) ?? 0) + 1);
    const names = [...wins.keys()].sort((a, b) => wins.get(b) - wins.get(a)).slice(0, colours.length - 1);
    const keys = names.map((name, at) => key(literal(name), colours[at]));
    if (wins.size > names.length) keys.push(key("another food", colours.at(-1)));
    return {
      keys: [...keys, key("a tie, or too few posts", FEW)],
      colour: place => favourite(place) ? colours.at(names.indexOf(favourite(place))) : FEW,
      listed: place => place.foods.slice(0, 3),
    };
  }

  function byShare(places, name) {
    const listed = place => place.foods.filter(each => each[0] === name);
    const share = place => listed(place)[0]?.[2] ?? 0;
    const most = Math.max(0.001, ...places.filter(place => place.posts >= fewest).map(share));
    return {
      keys: [...[0, 0.5, 1].map(step => key(percent(step * most), blue(step))), key("too few posts", FEW)],
      colour: place => place.posts >= fewest ? blue(share(place) / most) : FEW,
      listed,
    };
  }

  function map(places) {
    const { keys, colour, listed } = food.value ? byShare(places, food.value) : byFavourite(places);
    const shapes = [], dots = [];
    for (const { name, x, y, dot } of countries) {
      const place = places.find(each => each.region === name), color = place ? colour(place) : EMPTY;
      const text = [`<b>${name}</b>`, `${place?.posts ?? "no"} posts`, ...(place ? listed(place) : []).map(described)].join("<br>");
      const shared = { text, hoverinfo: "text", showlegend: false };
      if (x.length) shapes.push({ ...shared, x, y, mode: "lines", fill: "toself", fillcolor: color, hoveron: "fills", line: { color: "#fff", width: 0.5 } });
      if (place && dot) dots.push({ ...shared, x: dot[0], y: dot[1], mode: "markers", marker: { color, size: 7, line: { color: "#fff", width: 1 } } });
    }
    return [...shapes, ...dots, ...keys];
  }

  function ranking({ foods }) {
    const shown = foods.slice(0, ranked).reverse();
    return [{
      type: "bar", orientation: "h", marker: { color: BLUE },
      y: shown.map(each => literal(each[0])), x: shown.map(each => 100 * each[2]),
      hovertext: shown.map(described), hoverinfo: "text",
      error_x: { array: shown.map(each => 100 * (each[4] - each[2])), arrayminus: shown.map(each => 100 * (each[2] - each[3])), thickness: 1 },
    }];
  }

  function matrix({ names, cells }) {
    const labels = names.map(literal), grid = fill => names.map(() => names.map(() => fill));
    const z = grid(null), text = grid(""), hovertext = grid("");
    for (const [a, b, both, r, low, high] of cells) {
      for (const [i, j] of [[a, b], [b, a]]) {
        z[i][j] = r;
        text[i][j] = low > 0 || high < 0 ? r.toFixed(2) : "";
        hovertext[i][j] = `${labels[i]} and ${labels[j]}: ${both} posts<br>r = ${r} (${low} to ${high})`;
      }
    }
    return [{
      type: "heatmap", x: labels, y: labels, z, text, hovertext, zmin: -1, zmax: 1, xgap: 1, ygap: 1,
      colorscale: [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]], colorbar: { thickness: 12, outlinewidth: 0 },
      texttemplate: "%{text}", textfont: { size: 10 }, hoverinfo: "text", hoverongaps: false,
    }];
  }

  function offer(select, choices) {
    const before = select.value;
    select.replaceChildren(...choices.map(([value, text]) => new Option(text, value, false, value === before)));
  }

  function fill() {
    const stored = document.getElementById("plots"), plots = JSON.parse(stored.textContent);
    const own = regions.filter(each => each.source === source.value), id = each => `${each.level} ${each.region}`;
    offer(food, [["", "the commonest food"], ...own[0].foods.map(([name]) => [name, name])]);
    offer(region, own.map(each => [id(each), each.region]));
    const chosen = own[region.selectedIndex];
    plots.map.data = map(own.filter(each => each.level === "country"));
    Object.assign(plots.map.layout.legend, { itemclick: false, itemdoubleclick: false });
    for (const [name, traces, rows] of [["ranking", ranking, chosen.foods], ["matrix", matrix, chosen.cells]]) {
      const { layout } = plots[name], visible = rows.length > 0;
      plots[name].data = visible ? traces(chosen) : [];
      layout.title = { text: `${chosen.region}: ${chosen.posts} posts, by ${source.value}${visible ? "" : ". Too few to draw."}`, font: { size: 13 } };
      Object.assign(layout.xaxis, { visible, autorange: true, type: name === "matrix" ? "category" : "linear" });
      Object.assign(layout.yaxis, { visible, autorange: name === "matrix" ? "reversed" : true, type: "category", ticksuffix: " " });
    }
    stored.textContent = JSON.stringify(plots);
  }

  fill();
  for (const select of [source, food, region]) {
    select.onchange = () => {
      fill();
      drawAll();
    };
  }
}
