// Draw the rows of a scatter plot on a canvas under Plotly's axes, with tooltips, labels and keys.
const HIT_RADIUS = 12, CENTER_RADIUS = 9, MAX_RINGED_POINTS = 12, MAX_CACHED_FILES = 24, MAX_FETCH_ATTEMPTS = 8;
const DRAW_STRIDE = 1000003; // A prime above the point count, so that no part of the table lies on top.
const ARROW_DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEYBOARD_HELP = "Plot of the rows. Arrow keys go from point to point, Enter selects, Shift+Enter adds, Escape clears.";
const fileCache = (window.clusterlabFiles ??= new Map());

/** Fetch `url`. Streamlit can drop a file during a rerun, until the page publishes it again. */
async function fetchWithRetries(url) {
  for (let attempt = 1; ; attempt++) {
    const response = await fetch(`.${url}`);
    if (response.ok) return response;
    if (attempt === MAX_FETCH_ATTEMPTS) throw new Error(`${url} returned status ${response.status}.`);
    await new Promise((resolve) => setTimeout(resolve, 100 * 2 ** attempt));
  }
}

/** Fetch and `parse` the media file at `url` once. Its URL is a hash of its content. */
function fetchFile(url, parse) {
  const request = fileCache.get(url) ?? fetchWithRetries(url).then(parse);
  fileCache.delete(url);
  fileCache.set(url, request);
  request.catch(() => fileCache.delete(url));
  if (fileCache.size > MAX_CACHED_FILES) fileCache.delete(fileCache.keys().next().value);
  return request;
}

/** Load the arrays that `scatter_scene.py` packs. */
async function loadLayer(layer) {
  const [geometry, styles] = await Promise.all([layer.geometryUrl, layer.stylesUrl].map(
    (url) => fetchFile(url, (response) => response.arrayBuffer())));
  const { count } = layer;
  return {
    ...layer,
    x: new Float64Array(geometry, 0, count),
    y: new Float64Array(geometry, 8 * count, count),
    positions: new Int32Array(geometry, 16 * count, count),
    clusters: new Int32Array(styles, 0, count),
    groups: new Uint8Array(styles, 4 * count, count),
    opacities: new Uint8Array(styles, 5 * count, count),
  };
}

function isInsidePolygon(x, y, vertexX, vertexY) {
  let isInside = false;
  for (let index = 0, previous = vertexX.length - 1; index < vertexX.length; previous = index++) {
    const x0 = vertexX[index], y0 = vertexY[index], y1 = vertexY[previous];
    if (y0 > y !== y1 > y && x < x0 + ((y - y0) * (vertexX[previous] - x0)) / (y1 - y0)) isInside = !isInside;
  }
  return isInside;
}

const createNode = (tag, className, textContent = "") => Object.assign(document.createElement(tag), { className, textContent });
const formatCell = (value) => (typeof value === "number"
  ? value.toLocaleString("en-GB", Math.abs(value) < 1e5 ? { maximumSignificantDigits: 6 } : { maximumFractionDigits: 0 }) : value);

class PointLayer {
  canvas = createNode("canvas", "point-layer");
  tooltip = createNode("div", "point-tooltip");
  cursor = createNode("div", "point-cursor");
  activeIndex = -1;
  labels = [];

  /** `select(positions, isAdditive)` changes the selection. */
  constructor(plot, select) {
    Object.assign(this, { plot, select });
    this.tooltip.role = "status";
    this.setActivePoint(-1);
    const options = { signal: (this.abortController = new AbortController()).signal };
    plot.addEventListener("pointermove", (event) => this.setActivePoint(event.buttons ? -1 : this.findPointAt(event)), options);
    plot.addEventListener("pointerleave", () => this.setActivePoint(-1), options);
    plot.addEventListener("blur", () => this.setActivePoint(-1), options);
    plot.addEventListener("keydown", (event) => this.handleKey(event), options);
    Object.assign(plot, { tabIndex: 0, role: "application", ariaLabel: KEYBOARD_HELP });
    plot.getPrintTraces = (size) => this.buildPrintTraces(size);
  }

  remove() {
    this.abortController.abort();
    for (const element of [this.canvas, this.tooltip, this.cursor]) element.remove();
    for (const name of ["tabindex", "role", "aria-label"]) this.plot.removeAttribute(name);
    this.plot.classList.remove("has-selection");
    delete this.plot.getPrintTraces;
  }

  setData(data) {
    if (data.geometryUrl !== this.data?.geometryUrl) this.setActivePoint(-1);
    if (data.hoverUrl !== this.data?.hoverUrl) this.hoverRows = null;
    this.data = data;
    if (this.hoverRows) return;
    fetchFile(data.hoverUrl, (response) => response.json()).then((rows) => {
      if (this.data.hoverUrl !== data.hoverUrl || this.hoverRows) return;
      this.hoverRows = rows;
      if (rows[0]?.[0] !== null) this.draw();
      this.setActivePoint(this.activeIndex);
    }, console.warn);
  }

  /** Compute each point's pixel coordinates in the plot area. Return false if there is none yet. */
  project() {
    const { xaxis, yaxis } = this.plot._fullLayout ?? {};
    if (!xaxis?._length || !this.data) return false;
    this.area = { left: xaxis._offset, top: yaxis._offset, width: xaxis._length, height: yaxis._length };
    const key = JSON.stringify([this.data.geometryUrl, this.area, xaxis.range, yaxis.range, xaxis.type, yaxis.type]);
    if (key === this.projectionKey) return true;
    this.projectionKey = key;
    [this.pixelX, this.pixelY] = [[xaxis, this.data.x], [yaxis, this.data.y]].map(([axis, values]) => {
      const [low, high] = axis.range, start = axis.l2p(low), slope = (axis.l2p(high) - start) / (high - low);
      const isLog = axis.type === "log";
      return values.map((value) => start + slope * ((isLog ? Math.log10(value) : value) - low));
    });
    return true;
  }

  isVisible(index) {
    const x = this.pixelX[index], y = this.pixelY[index];
    return x >= 0 && x <= this.area.width && y >= 0 && y <= this.area.height;
  }

  draw() {
    if (!this.project()) return;
    const { canvas, area, pixelX, pixelY } = this, { count, positions, groups, opacities, markers, markerSize } = this.data;
    const container = this.plot.querySelector(".svg-container"), scale = devicePixelRatio;
    if (canvas.parentNode !== container) {
      container.prepend(canvas);
      container.append(this.cursor, this.tooltip);
    }
    for (const [name, pixels] of Object.entries(area)) canvas.style[name] = `${pixels}px`;
    Object.assign(canvas, { width: Math.ceil(area.width * scale), height: Math.ceil(area.height * scale) });
    const image = new ImageData(canvas.width, canvas.height), { mask } = selectionStore;
    const visible = [], selected = [];
    for (let step = 0, index = 0; step < count; step++, index = (index + DRAW_STRIDE) % count) {
      if (this.isVisible(index)) (mask[positions[index]] ? selected : visible).push(index);
    }
    const hasSelection = selected.length > 0 || (selectionStore.count > 0 && positions.some((position) => mask[position]));
    this.plot.classList.toggle("has-selection", hasSelection);
    const colors = markers.map(({ color }) => parseHexColor(color));
    // Points grow as a zoom leaves fewer of them in view.
    const size = Math.max(markerSize, Math.min(7, markerSize * (count / (visible.length + selected.length)) ** 0.2));
    const drawPoints = (indices, diameter, opacityFactor, palette) => {
      const stamps = markers.map(({ symbol }) => getStamp(symbol, Math.round(2 * diameter * scale) / 2));
      for (const index of indices) {
        const group = groups[index], opacity = Math.min(1, (opacityFactor * opacities[index]) / 255);
        drawStamp(image, stamps[group], pixelX[index] * scale, pixelY[index] * scale, palette[group], opacity);
      }
    };
    drawPoints(visible, size, 1, colors);
    // Fade the finished layer, since many faint points would add up to full color.
    if (hasSelection) for (let offset = 3; offset < image.data.length; offset += 4) image.data[offset] *= 0.28;
    drawPoints(selected, selected.length > MAX_RINGED_POINTS ? size : Math.max(size, 8), 2, colors);
    const context = canvas.getContext("2d"), theme = getComputedStyle(document.querySelector(".stApp"));
    context.putImageData(image, 0, 0);
    context.scale(scale, scale);
    Object.assign(context, { strokeStyle: theme.color, lineWidth: 1.5 });
    for (const index of selected.length > MAX_RINGED_POINTS ? [] : selected) {
      context.beginPath();
      context.arc(pixelX[index], pixelY[index], 8, 0, 2 * Math.PI);
      context.stroke();
    }
    this.labels = drawLabels(this, context, theme, selected, visible, size);
    // Tests and benchmarks read what was painted from these attributes.
    Object.assign(canvas.dataset, {
      pointCount: visible.length + selected.length, selectedCount: selected.length, labelCount: this.labels.length,
      styles: this.data.stylesUrl, selectionVersion: selectionStore.version,
    });
  }

  /** Return the index of the visible point with the lowest `getCost(x, y)` under `maxCost`, or -1. */
  findBestPoint(getCost, maxCost = Infinity) {
    let bestIndex = -1;
    for (let index = 0; index < this.data.count; index++) {
      const cost = getCost(this.pixelX[index], this.pixelY[index], index);
      if (cost < maxCost && this.isVisible(index)) [bestIndex, maxCost] = [index, cost];
    }
    return bestIndex;
  }

  /** Return the cluster whose numbered center is under the pointer, or 0. */
  findCenterAt({ clientX, clientY }) {
    const center = [...this.plot.querySelectorAll(".scatterlayer .textpoint")].find((element) => {
      const { x, y, width, height } = element.getBoundingClientRect();
      return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY) < CENTER_RADIUS;
    });
    return Number(center?.textContent) || 0;
  }

  findPointAt(event) {
    const { clientX, clientY, target } = event;
    if (!target.matches(".nsewdrag") || !this.project() || this.findCenterAt(event)) return -1;
    const { left, top } = this.canvas.getBoundingClientRect();
    return this.findBestPoint((x, y) => (x + left - clientX) ** 2 + (y + top - clientY) ** 2, HIT_RADIUS ** 2);
  }

  /** Return the table positions of the points inside the lasso, whose vertices are data values. */
  findPositionsInPolygon({ x, y }) {
    this.project();
    const { xaxis, yaxis } = this.plot._fullLayout, vertexX = x.map((value) => xaxis.d2p(value)), vertexY = y.map((value) => yaxis.d2p(value));
    const [left, right, top, bottom] = [vertexX, vertexY].flatMap((values) => [Math.min(...values), Math.max(...values)]);
    return this.data.positions.filter((_, index) => {
      const pointX = this.pixelX[index], pointY = this.pixelY[index];
      return pointX >= left && pointX <= right && pointY >= top && pointY <= bottom && isInsidePolygon(pointX, pointY, vertexX, vertexY);
    });
  }

  handleKey(event) {
    if (event.target !== this.plot || event.ctrlKey || event.metaKey || event.altKey || !this.project()) return;
    const { activeIndex, pixelX, pixelY, area } = this, direction = ARROW_DIRECTIONS[event.key], { positions } = this.data;
    if (direction && activeIndex < 0) {
      const getCost = (x, y, index) => Math.hypot(x - area.width / 2, y - area.height / 2) - 1e6 * selectionStore.mask[positions[index]];
      this.setActivePoint(this.findBestPoint(getCost));
    } else if (direction) {
      const nextIndex = this.findBestPoint((x, y) => {
        const dx = x - pixelX[activeIndex], dy = y - pixelY[activeIndex], along = dx * direction[0] + dy * direction[1];
        return along > 0 ? along + 2 * Math.abs(dx * direction[1] + dy * direction[0]) : Infinity;
      });
      if (nextIndex >= 0) this.setActivePoint(nextIndex);
    } else if ((event.key === "Enter" || event.key === " ") && activeIndex >= 0) {
      this.select([positions[activeIndex]], event.shiftKey);
    } else if (event.key === "Escape") {
      this.select([], false);
    } else return;
    event.preventDefault();
  }

  /** Show the tooltip of point `index`, or hide it if `index` is -1. */
  setActivePoint(index) {
    const { tooltip, cursor, data, area } = this;
    this.activeIndex = index;
    tooltip.hidden = cursor.hidden = index < 0;
    this.plot.classList.toggle("has-active-point", index >= 0);
    if (index < 0) return;
    const [name, ...cells] = this.hoverRows?.[index] ?? [], cluster = data.clusters[index];
    const { title, color } = data.clusterEntries[cluster] ?? { title: `Cluster ${cluster}`, color: "gray" };
    const clusterLine = createNode("div", "cluster", title);
    clusterLine.style.setProperty("--swatch", color);
    const lines = cells.flatMap((value, column) => {
      if (value === null) return [];
      const line = createNode("div", "cell");
      line.append(createNode("span", "", `${data.hoverColumns[column]} `), formatCell(value));
      return [line];
    });
    tooltip.replaceChildren(createNode("strong", "", name ?? `Row ${data.positions[index] + 1}`), clusterLine, ...lines);
    const x = area.left + this.pixelX[index], y = area.top + this.pixelY[index], { clientWidth, clientHeight } = this.plot;
    const left = x + 14 + tooltip.offsetWidth > clientWidth ? x - 14 - tooltip.offsetWidth : x + 14;
    const top = Math.min(y - 12, clientHeight - tooltip.offsetHeight - 6);
    Object.assign(cursor.style, { left: `${x}px`, top: `${y}px` });
    const { backgroundColor, fontFamily } = getComputedStyle(document.querySelector(".stApp"));
    Object.assign(tooltip.style, { left: `${Math.max(left, 0)}px`, top: `${Math.max(top, 0)}px`, backgroundColor, fontFamily });
  }

  /** Return the figure's traces with the points filled in, for `plots.js` to save at `size`. */
  buildPrintTraces(size) {
    const { x, y, groups, opacities } = this.data;
    const traces = this.plot.data.map((trace) => {
      if (trace.meta?.group === undefined) return trace;
      const take = (values) => Array.from(values.filter((_, index) => groups[index] === trace.meta.group));
      const marker = { ...trace.marker, opacity: take(opacities).map((opacity) => opacity / 255) };
      return { ...trace, type: "scattergl", x: take(x), y: take(y), marker };
    });
    // The labels were placed for the plot on screen, and could collide in a smaller one.
    const hasRoom = size?.width >= this.plot.clientWidth && size?.height >= this.plot.clientHeight;
    const labels = this.labels.filter(({ isSelected }, rank) => hasRoom || (isSelected && rank === 0));
    const escapeText = (text) => text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);
    return [...traces, {
      type: "scatter", mode: "markers+text", marker: { opacity: 0 }, showlegend: false, textfont: { size: 12 },
      x: labels.map(({ index }) => x[index]), y: labels.map(({ index }) => y[index]),
      text: labels.map(({ text }) => escapeText(text)), textposition: labels.map(({ side }) => side),
    }];
  }
}
