for (const section of document.querySelectorAll(".plot")) {
  const plot = section.querySelector(".drawing");
  const { data, layout } = JSON.parse(plot.dataset.figure);
  const config = { displayModeBar: false, responsive: true, showSendToCloud: false };
  Plotly.newPlot(plot, data, layout, config);
  for (const button of section.querySelectorAll("button")) {
    const filename = section.querySelector("h2").textContent;
    const size = { width: 700, height: layout.height, scale: button.value === "png" ? 3 : 1 };
    button.onclick = () => Plotly.downloadImage(plot, { format: button.value, filename, ...size });
  }
}
