// Play a scene (see lessons/scenes.py) in the browser. Text is set by textContent, never as HTML.
const HANDLE_HIT_RADIUS_PIXELS = 22, POINT_HIT_RADIUS_PIXELS = 8;
const DRAG_THRESHOLD_PIXELS = 4;
const MIN_TABLE_FONT_PIXELS = 11;
const SERVER_ACK_TIMEOUT_MS = 4000;
const PLOTLY_LOAD_TIMEOUT_MS = 15000;

function createElement(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function resolvePoolReferences(value, pool) {
  if (Array.isArray(value)) return value.map((item) => resolvePoolReferences(item, pool));
  if (value === null || typeof value !== "object") return value;
  if ("$" in value) return pool[value.$];
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolvePoolReferences(item, pool)]));
}

function renderTable({ rows, marked, is_prose: isProse }) {
  const table = createElement("table", isProse ? "prose" : "");
  rows.forEach((row, r) => {
    const isMarked = (c) => marked.some(([i, j]) => i === r && j === c);
    const createCell = (text, c) => createElement(r && c ? "td" : "th", isMarked(c) ? "marked" : "", text);
    table.insertRow().append(...row.map(createCell));
  });
  return table;
}

// Shrink the font until the table fits `container`, then scroll to its marked cell if it has only one.
function fitTable(container) {
  const table = container.firstChild;
  const isOverflowing = () => container.scrollHeight > container.clientHeight || container.scrollWidth > container.clientWidth;
  let fontSize = parseFloat(getComputedStyle(table).fontSize);
  while (isOverflowing() && fontSize > MIN_TABLE_FONT_PIXELS) table.style.fontSize = `${--fontSize}px`;
  const markedCells = table.querySelectorAll(".marked");
  if (markedCells.length === 1) {
    container.scrollTo(markedCells[0].offsetLeft - container.clientWidth / 2, markedCells[0].offsetTop - container.clientHeight / 2);
  }
}

function buildHandleLayer({ positions, names, colors, symbol }, outlineColor) {
  return {
    x: positions.map(([x]) => x),
    y: positions.map(([, y]) => y),
    text: names,
    mode: "markers+text",
    textposition: "top center",
    textfont: { size: 17 },
    marker: { size: symbol === "diamond" ? 20 : 26, symbol, color: colors, line: { color: outlineColor, width: 2.5 } },
    hoverinfo: "skip",
    showlegend: false,
    cliponaxis: false,
  };
}

class Player {
  constructor(root) {
    this.root = root;
    this.getElement = (name) => root.querySelector(`.player-${name}`);
    this.scrubber = this.getElement("scrubber");
    this.scrubber.oninput = () => this.goToFrame(Number(this.scrubber.value));
    this.getElement("play").onclick = () => (this.playbackTimer ? this.goToFrame(this.frameIndex) : this.startPlayback());
    this.getElement("start").onclick = () => this.goToFrame(0);
    this.getElement("back").onclick = () => this.goToFrame(this.frameIndex - 1);
    this.getElement("forward").onclick = () => this.goToFrame(this.frameIndex + 1);
    for (const format of ["png", "svg"]) {
      this.getElement(format).onclick = () =>
        downloadImage(this.getElement("panels"), this.lastIndex ? `${this.name}_step_${this.frameIndex + 1}` : this.name, format);
    }
    this.getElement("share").onclick = () => copyLink(this.getElement("link"), this.getElement("share"), this.lastIndex && this.frameIndex + 1);
    root.onkeydown = (event) => this.stepFrames({ ArrowLeft: -1, ArrowRight: 1 }[event.key], event);
    // Handle presentation remotes (PageUp, PageDown) in the capture phase, before a focused slider does.
    const handlePageKey = (event) => {
      if (!root.isConnected) return window.removeEventListener("keydown", handlePageKey, true);
      if (event.target.closest?.("textarea, [role=combobox][aria-expanded=true]")) return;
      this.stepFrames({ PageUp: -1, PageDown: 1 }[event.key], event);
    };
    window.addEventListener("keydown", handlePageKey, true);
    new ResizeObserver(() => this.renderFrame()).observe(this.getElement("panels"));
  }

  stepFrames(offset, event) {
    if (!offset || event.altKey || event.ctrlKey || !this.lastIndex) return;
    event.preventDefault();
    event.stopPropagation();
    this.goToFrame(this.frameIndex + offset);
  }

  loadScene({ name, json, placed, step }, setTriggerValue) {
    this.setTriggerValue = setTriggerValue;
    // Keep optimistically placed points: a response to an earlier click must not overwrite later clicks.
    const isAwaitingServer = Date.now() - this.lastClickTime < SERVER_ACK_TIMEOUT_MS;
    if (!isAwaitingServer || !placed?.length || placed.length >= this.placedPoints.length) {
      [this.placedPoints, this.lastClickTime] = [placed, 0];
    }
    this.confirmedCount = placed?.length ?? 0;
    if (json === this.json) return this.renderFrame();
    const { scene, pool } = JSON.parse(json);
    const previousIndex = this.frameIndex === this.lastIndex ? Infinity : this.frameIndex;
    const hadStepped = name === this.name && this.frameIndex !== this.initialIndex;
    const isLinkedStep = !this.scene && step;
    this.scene = resolvePoolReferences(scene, pool);
    this.lastIndex = this.scene.frames.length - 1;
    this.initialIndex = scene.initial_frame_index < 0 ? this.lastIndex : scene.initial_frame_index;
    Object.assign(this, { name, json });
    this.goToFrame(isLinkedStep ? step - 1 : hadStepped ? previousIndex : this.initialIndex);
  }

  goToFrame(index, isPlaying = false) {
    this.frameIndex = Math.max(0, Math.min(index, this.lastIndex));
    clearTimeout(this.playbackTimer);
    const delayMs = Math.max(250, Math.min(2200, 24000 / this.lastIndex));
    const shouldContinue = isPlaying && this.frameIndex < this.lastIndex && this.root.isConnected;
    this.playbackTimer = shouldContinue ? setTimeout(() => this.goToFrame(this.frameIndex + 1, true), delayMs) : null;
    this.renderFrame();
  }

  startPlayback() {
    this.goToFrame(this.frameIndex === this.lastIndex ? 0 : this.frameIndex + 1, true);
  }

  renderFrame() {
    if (!this.scene || !this.root.isConnected) return;
    if (!window.Plotly) return this.waitForPlotly();
    const { text, numbers, panels } = this.scene.frames[this.frameIndex];
    this.getElement("text").textContent = text;
    this.getElement("numbers").replaceChildren(
      ...Object.entries(numbers).map(([name, value]) => {
        const chip = createElement("span", "", `${name} `);
        chip.append(createElement("b", "", value));
        return chip;
      }),
    );
    this.renderPlaybackControls();
    this.layOutPanels(panels).forEach((container, i) => this.renderPanel(container.lastChild, panels[i], i === 0));
  }

  waitForPlotly() {
    this.waitingSince ??= Date.now();
    if (Date.now() - this.waitingSince > PLOTLY_LOAD_TIMEOUT_MS) {
      this.getElement("text").textContent = "The drawing library (plotly) has not loaded. Reload the page.";
    }
    clearTimeout(this.retryTimer);
    this.retryTimer = setTimeout(() => this.renderFrame(), 50);
  }

  renderPlaybackControls() {
    const { frameIndex, lastIndex } = this;
    this.getElement("transport").hidden = lastIndex === 0;
    this.getElement("play").textContent = this.playbackTimer ? "Pause" : frameIndex === lastIndex ? "Replay" : "Play";
    // Use aria-disabled, because a disabled button would lose keyboard focus.
    this.getElement("start").ariaDisabled = this.getElement("back").ariaDisabled = frameIndex === 0;
    this.getElement("forward").ariaDisabled = frameIndex === lastIndex;
    this.getElement("count").textContent = `Step ${frameIndex + 1} of ${lastIndex + 1}`;
    Object.assign(this.scrubber, { max: lastIndex, value: frameIndex });
  }

  // Set the size and title of all `panels` before any plot is measured, and return their containers.
  layOutPanels(panels) {
    const row = this.getElement("panels");
    const classNames = panels.map((panel) => (panel.rows ? "player-sheet" : "player-plot"));
    if (String(classNames) !== this.layoutKey) {
      row.querySelectorAll(".js-plotly-plot").forEach((plot) => window.Plotly.purge(plot));
      row.replaceChildren(...classNames.map(() => createElement("div", "player-panel")));
      classNames.forEach((className, i) => row.children[i].append(createElement("div", "player-title"), createElement("div", className)));
      row.firstChild.lastChild.onpointerdown = (event) => this.handlePointerDown(event);
      this.layoutKey = String(classNames);
    }
    return panels.map(({ width, title, min_width: minWidth = 0 }, i) => {
      const container = row.children[i];
      container.style.flex = `${width} 1 0`;
      container.firstChild.textContent = title;
      container.lastChild.style.minWidth = `${minWidth}px`;
      return container;
    });
  }

  renderPanel(target, panel, isFirst) {
    if (panel.rows) {
      target.replaceChildren(renderTable(panel));
      return fitTable(target);
    }
    const { data, layout } = structuredClone(panel.figure);
    const traces = [...data, ...panel.layers];
    const { handles } = this.scene;
    const { color, fontFamily } = getComputedStyle(this.root);
    if (isFirst && handles) traces.push(buildHandleLayer(handles, color));
    if (isFirst && this.placedPoints?.length > this.confirmedCount) {
      const [x, y] = [0, 1].map((axis) => this.placedPoints.slice(this.confirmedCount).map((point) => point[axis]));
      traces.push({ x, y, mode: "markers", marker: { size: 13, color: "grey" }, showlegend: false });
    }
    target.classList.toggle("touchable", isFirst && Boolean(handles || this.placedPoints));
    const font = { color, family: fontFamily, size: 15 };
    const size = { width: target.clientWidth, height: target.clientHeight };
    const config = { displayModeBar: false, doubleClick: false, showAxisDragHandles: false };
    // Plotly reuses the nodes of a trace with the same uid, and loses its text if the mode changed.
    const tracesWithUids = traces.map((trace, i) => ({ ...trace, uid: `${i}${trace.mode ?? ""}`.replace(/\W/g, "") }));
    window.Plotly.react(target, tracesWithUids, { ...layout, ...size, font, dragmode: false }, config);
  }

  // Drag the nearest handle. In point placement mode, a click adds a point, even on a handle,
  // unless it hits a point that the handle can select.
  handlePointerDown(event) {
    const plot = event.currentTarget;
    if (event.button || !plot.classList.contains("touchable")) return;
    const bounds = plot.querySelector(".nsewdrag").getBoundingClientRect();
    const { xaxis, yaxis } = plot._fullLayout;
    const toClampedPixels = ({ clientX, clientY }) => [
      Math.max(0, Math.min(clientX - bounds.left, bounds.width)),
      Math.max(0, Math.min(clientY - bounds.top, bounds.height)),
    ];
    const toDataCoordinates = (pointerEvent) =>
      toClampedPixels(pointerEvent).map((pixel, i) => Number([xaxis, yaxis][i].p2d(pixel).toFixed(2)));
    const [left, top] = toClampedPixels(event);
    if (left % bounds.width === 0 || top % bounds.height === 0) return;
    const { handles } = this.scene;
    const getDistance = ([x, y]) => Math.hypot(xaxis.d2p(x) - left, yaxis.d2p(y) - top);
    const handleDistances = (handles?.positions ?? []).map(getDistance);
    const isOnPoint = handles?.selects_point && this.placedPoints?.some((point) => getDistance(point) <= POINT_HIT_RADIUS_PIXELS);
    const isPlacing = this.placedPoints && !isOnPoint;
    const minDistance = Math.min(...handleDistances);
    const addPoint = () => {
      [this.placedPoints, this.lastClickTime] = [[...this.placedPoints, toDataCoordinates(event)], Date.now()];
      this.setTriggerValue("moved", { key: "points", places: this.placedPoints });
      this.renderFrame();
    };
    if (isPlacing && minDistance > HANDLE_HIT_RADIUS_PIXELS) return addPoint();
    let isDragging = !isPlacing;
    const dragHandle = (moveEvent) => {
      isDragging ||= Math.hypot(moveEvent.clientX - event.clientX, moveEvent.clientY - event.clientY) > DRAG_THRESHOLD_PIXELS;
      if (!isDragging) return;
      handles.positions[handleDistances.indexOf(minDistance)] = toDataCoordinates(moveEvent);
      this.renderFrame();
    };
    dragHandle(event);
    plot.setPointerCapture(event.pointerId);
    plot.onpointermove = dragHandle;
    plot.onlostpointercapture = () => {
      plot.onpointermove = plot.onlostpointercapture = null;
      if (!isDragging) return addPoint();
      this.json = null;
      this.setTriggerValue("moved", { key: handles.key, places: handles.positions });
    };
  }
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".player");
  root.player ??= new Player(root);
  root.player.loadScene(data, setTriggerValue);
}
