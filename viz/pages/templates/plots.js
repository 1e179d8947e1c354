const LEGEND_PX = 230;

async function draw(figure, { data, layout: { height, ...layout } }) {
  const plot = figure.querySelector(".plot");
  // Its own buttons only: Plotly's usual ones include links to the web.
  const modeBarButtons = [["zoom2d", "pan2d", "resetScale2d"]];
  await Plotly.newPlot(plot, data, layout, { responsive: true, displaylogo: false, modeBarButtons });
  figure.querySelector("button").onclick = () => save(figure, plot, height);
  // A live plot keeps the screen's width on paper, so print shows a drawing that scales.
  const width = figure.closest(".pair") ? 420 : 860;
  figure.querySelector(".printed").src = await Plotly.toImage(plot, { format: "svg", width, height });
}

// Away from the page, it needs its own title, and room for the whole of its legend.
function save(figure, plot, height) {
  const text = figure.querySelector("h3").innerHTML, names = plot.data.filter(each => each.name && each.showlegend !== false);
  const simulated = /simulated/i.test(document.querySelector("header .badge")?.textContent);
  const subject = document.querySelector("h1").innerHTML + (simulated ? " (simulated)" : "");
  const legend_px = names.reduce((sum, each) => sum + 6 + 16 * each.name.split("<br>").length, 0);
  const layout = {
    ...structuredClone(plot.layout),
    title: { text, subtitle: { text: subject }, x: 0, xref: "paper", font: { size: 15 } },
    margin: { ...plot.layout.margin, t: 80 },
    legend: { traceorder: "normal", x: plot.layout.yaxis2?.overlaying ? 1.15 : 1.02, y: 1 },
  };
  Plotly.downloadImage({ data: plot.data, layout },
    { format: "svg", filename: figure.dataset.plot, width: plot.clientWidth + LEGEND_PX, height: Math.max(height + 55, legend_px + 145) });
}

// In a review they change with every correction, so each is drawn only once it is in sight.
let watcher;
async function drawAll(lazily = document.body.matches(".live")) {
  const plots = JSON.parse(document.getElementById("plots").textContent);
  const figures = [...document.querySelectorAll("[data-plot]")];
  watcher?.disconnect();
  watcher = new IntersectionObserver(seen => seen.filter(each => each.isIntersecting).forEach(({ target }) => {
    watcher.unobserve(target);
    draw(target, plots[target.dataset.plot]);
  }));
  // A responsive plot forgets the height in its layout.
  for (const figure of figures) figure.querySelector(".plot").style.height = `${plots[figure.dataset.plot].layout.height}px`;
  if (lazily) return figures.forEach(figure => watcher.observe(figure));
  for (const figure of figures) {
    await new Promise(resume => setTimeout(resume));  // the page answers between figures
    await draw(figure, plots[figure.dataset.plot]);
  }
  document.body.dataset.drawn = figures.length;
}

addEventListener("DOMContentLoaded", () => drawAll());  // a later script may fill them in
