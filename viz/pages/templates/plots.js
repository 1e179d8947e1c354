const plots = JSON.parse(document.getElementById("plots").textContent);

async function draw(figure) {
  const name = figure.dataset.plot, plot = figure.querySelector(".plot");
  const { data, layout: { height, ...layout } } = plots[name];
  plot.style.height = `${height}px`;  // a responsive plot forgets the height in its layout
  // Its own buttons only: Plotly's usual ones include links to the web.
  const modeBarButtons = [["zoom2d", "pan2d", "resetScale2d"]];
  await Plotly.newPlot(plot, data, layout, { responsive: true, displaylogo: false, modeBarButtons });
  figure.querySelector("button").onclick = () =>
    Plotly.downloadImage(plot, { format: "svg", filename: name, width: plot.clientWidth, height });
}

// A live plot keeps the screen's width on paper, so print shows a drawing that scales.
async function drawForPrint(figure) {
  const width = figure.closest(".pair") ? 420 : 860, { height } = plots[figure.dataset.plot].layout;
  figure.querySelector(".printed").src =
    await Plotly.toImage(figure.querySelector(".plot"), { format: "svg", width, height });
}

(async () => {
  const figures = [...document.querySelectorAll("[data-plot]")];
  for (const step of [draw, drawForPrint]) {
    for (const figure of figures) {
      await new Promise(resume => setTimeout(resume));  // the page answers between figures
      await step(figure);
    }
  }
  document.body.dataset.drawn = figures.length;
})();
