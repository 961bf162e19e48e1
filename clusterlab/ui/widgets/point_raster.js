// Rasterize markers into an ImageData. At 100,000 points this is faster than canvas paths, and
// than WebGL on a machine without a GPU.
const SYMBOL_OUTLINES = {
  square: [[-1, -1], [1, -1], [1, 1], [-1, 1]].map((corner) => corner.map((value) => 0.9 * value)),
  diamond: [[0, -1.3], [1.3, 0], [0, 1.3], [-1.3, 0]],
  cross: [[-1, -3], [1, -3], [1, -1], [3, -1], [3, 1], [1, 1], [1, 3], [-1, 3], [-1, 1], [-3, 1], [-3, -1], [-1, -1]]
    .map((corner) => corner.map((value) => 0.4 * value)),
};
SYMBOL_OUTLINES.x = SYMBOL_OUTLINES.cross.map(([x, y]) => [(x - y) * Math.SQRT1_2, (x + y) * Math.SQRT1_2]);
const stampCache = new Map();

/** Return the antialiased coverage, from 0 to 1, of Plotly's `symbol` in a square of odd `side`. */
function getStamp(symbol, diameter) {
  const key = `${symbol} ${diameter}`;
  if (!stampCache.has(key)) {
    const side = 2 * Math.ceil(0.65 * diameter) + 1, radius = diameter / 2, [shape, variant] = symbol.split("-");
    const context = new OffscreenCanvas(side, side).getContext("2d", { willReadFrequently: true });
    context.translate(side / 2, side / 2);
    if (shape === "circle") context.arc(0, 0, radius, 0, 2 * Math.PI);
    else for (const [x, y] of SYMBOL_OUTLINES[shape]) context.lineTo(x * radius, y * radius);
    context.closePath();
    context.lineWidth = Math.max(1, diameter / 6);
    if (variant === "open") context.stroke();
    else context.fill();
    const { data } = context.getImageData(0, 0, side, side);
    stampCache.set(key, { side, coverage: Float32Array.from({ length: side * side }, (_, index) => data[4 * index + 3] / 255) });
  }
  return stampCache.get(key);
}

const parseHexColor = (color) => [1, 3, 5].map((start) => parseInt(color.slice(start, start + 2), 16));

/** Composite `stamp`, centered on pixel (`x`, `y`), over `image`. */
function drawStamp({ data, width, height }, { side, coverage }, x, y, color, opacity) {
  const left = Math.floor(x) - (side >> 1), top = Math.floor(y) - (side >> 1);
  const firstColumn = Math.max(0, -left), lastColumn = Math.min(side, width - left), lastRow = Math.min(side, height - top);
  for (let row = Math.max(0, -top); row < lastRow; row++) {
    for (let column = firstColumn; column < lastColumn; column++) {
      const alpha = coverage[row * side + column] * opacity;
      if (alpha < 0.01) continue;
      const offset = 4 * ((top + row) * width + left + column);
      const total = alpha + (data[offset + 3] / 255) * (1 - alpha), weight = alpha / total;
      data[offset] += (color[0] - data[offset]) * weight;
      data[offset + 1] += (color[1] - data[offset + 1]) * weight;
      data[offset + 2] += (color[2] - data[offset + 2]) * weight;
      data[offset + 3] = 255 * total;
    }
  }
}
