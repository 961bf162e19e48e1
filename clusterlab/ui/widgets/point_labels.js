// Name the points of a point layer wherever a name covers no point and no other text.
const LABEL_HEIGHT = 12, MAX_LABEL_LENGTH = 22, MAX_LABELS = 40, MAX_LABEL_CANDIDATES = 600;
const CELL_SIZE = 3, POINT_FLAG = 1, TEXT_FLAG = 2, OVERLAY_FLAG = 4;

/** Records which cells of the plot area hold a point, a label or one of Plotly's texts. */
class OccupancyGrid {
  constructor({ width, height }) {
    Object.assign(this, { width, height, columnCount: Math.ceil(width / CELL_SIZE) + 1 });
    this.flags = new Uint8Array(this.columnCount * (Math.ceil(height / CELL_SIZE) + 1));
  }

  listCells(left, top, width, height) {
    const lastColumn = Math.min(left + width, this.width) / CELL_SIZE, lastRow = Math.min(top + height, this.height) / CELL_SIZE;
    const cells = [];
    for (let row = Math.floor(Math.max(top, 0) / CELL_SIZE); row <= lastRow; row++) {
      for (let column = Math.floor(Math.max(left, 0) / CELL_SIZE); column <= lastColumn; column++) cells.push(row * this.columnCount + column);
    }
    return cells;
  }

  mark(flag, ...box) {
    for (const cell of this.listCells(...box)) this.flags[cell] |= flag;
  }

  isFree(flags, ...box) {
    return this.listCells(...box).every((cell) => !(this.flags[cell] & flags));
  }
}

/** A code such as "C-1042" tells the reader nothing until its row is selected. */
const isCode = (name) => /\d/.test(name) && !/\p{L}{3}.*\s|\s.*\p{L}{3}/u.test(name);

/** Label the `selected` points of `layer`, then the outermost `others`. Return the labels drawn. */
function drawLabels(layer, context, theme, selected, others, markerSize) {
  const { area, pixelX, pixelY, hoverRows } = layer;
  if (!hoverRows || hoverRows[0]?.[0] === null) return [];
  const getRadius = (index) => Math.hypot(pixelX[index] / area.width - 0.5, pixelY[index] / area.height - 0.5);
  const sortOutermostFirst = (indices) => (indices.length > MAX_LABEL_CANDIDATES ? [] : indices.toSorted((a, b) => getRadius(b) - getRadius(a)));
  const isFew = selected.length <= MAX_RINGED_POINTS;
  const candidates = [...sortOutermostFirst(selected), ...(isFew ? sortOutermostFirst(others) : [])];
  const grid = new OccupancyGrid(area), origin = layer.canvas.getBoundingClientRect(), radius = markerSize / 3;
  // In a dense plot only a few selected points are labeled, and their labels may cover points.
  for (const index of others.length > 10 * MAX_LABEL_CANDIDATES || !candidates.length ? [] : [...selected, ...others]) {
    grid.mark(POINT_FLAG, pixelX[index] - radius, pixelY[index] - radius, 2 * radius, 2 * radius);
  }
  for (const element of layer.plot.querySelectorAll(".annotation-text-g, .scatterlayer .textpoint")) {
    const box = element.getBoundingClientRect();
    grid.mark(OVERLAY_FLAG, box.left - origin.left - 4, box.top - origin.top - 2, box.width + 8, box.height + 4);
  }
  Object.assign(context, { textBaseline: "middle", lineJoin: "round", lineWidth: 3, strokeStyle: theme.backgroundColor, fillStyle: theme.color });
  const labels = [];
  for (const [rank, index] of candidates.entries()) {
    const isSelected = rank < selected.length, isRinged = isSelected && isFew, name = hoverRows[index][0];
    if (!isRinged && (isCode(name) || others.length > 10 * MAX_LABEL_CANDIDATES)) continue;
    const text = name.length > MAX_LABEL_LENGTH ? `${name.slice(0, MAX_LABEL_LENGTH - 1)}…` : name;
    context.font = `${isRinged ? "bold 13px" : "11px"} ${theme.fontFamily}`;
    const { width } = context.measureText(text), gap = isRinged ? 11 : markerSize / 2 + 3;
    const x = pixelX[index], y = pixelY[index] - LABEL_HEIGHT / 2, offset = gap + LABEL_HEIGHT / 2 + 1;
    const placements = [
      { side: "middle right", left: x + gap, top: y },
      { side: "middle left", left: x - gap - width, top: y },
      { side: "top center", left: x - width / 2, top: y - offset },
      { side: "bottom center", left: x - width / 2, top: y + offset },
    ].filter(({ left, top }) => left >= 0 && top >= 0 && left + width <= area.width && top + LABEL_HEIGHT <= area.height);
    const findPlacement = (flags) => placements.find(({ left, top }) => grid.isFree(flags, left + 1, top + 1, width - 2, LABEL_HEIGHT - 2));
    const placement = findPlacement(POINT_FLAG | TEXT_FLAG | OVERLAY_FLAG)
      ?? (isRinged && (findPlacement(TEXT_FLAG | OVERLAY_FLAG) ?? findPlacement(TEXT_FLAG)));
    if (!placement) continue;
    const { side, left, top } = placement;
    grid.mark(TEXT_FLAG, left - 6, top - 2, width + 12, LABEL_HEIGHT + 4);
    context.globalAlpha = isSelected ? 1 : selected.length ? 0.4 : 0.75;
    context.strokeText(text, left, top + LABEL_HEIGHT / 2);
    context.fillText(text, left, top + LABEL_HEIGHT / 2);
    if (labels.push({ index, text, side, isSelected }) === MAX_LABELS) break;
  }
  return labels;
}
