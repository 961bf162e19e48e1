// Render a figure into the adjacent placeholder plot, which keeps its zoom and WebGL contexts,
// and connect it to the selection. `live_plots.py` prepends the scripts that this one uses.
const POLL_INTERVAL_MS = 100, MAX_CLICK_DISTANCE = 5, DOUBLE_CLICK_MS = 300;

/** Keep the user's zoom. Plotly's `uirevision` forgets it once Streamlit has adopted the layout. */
function copyZoom(source, target) {
  for (const [name, part] of Object.entries(source)) {
    if (/^[xy]axis\d*$/.test(name) && part.autorange === false) target[name] = { ...target[name], range: [...part.range], autorange: false };
    if (name === "scene" && part.camera) target.scene = { ...target.scene, camera: part.camera };
    if (name === "map" && target.map) target.map = { ...target.map, center: part.center, zoom: part.zoom };
  }
}

class LivePlot {
  renderId = null;

  constructor(parentElement) {
    this.parentElement = parentElement;
    // Poll, because the placeholder may mount later and Streamlit may rerender it during layout.
    this.pollTimer = setInterval(() => this.render(), POLL_INTERVAL_MS);
    selectionStore.listeners.add(this.handleSelection);
  }

  remove() {
    clearInterval(this.pollTimer);
    clearTimeout(this.clearTimer);
    selectionStore.listeners.delete(this.handleSelection);
    this.detach();
  }

  handleSelection = () => {
    if (this.content?.layer) this.layer?.draw();
    else if (this.content?.links.length) this.render(true);
  };

  select = (positions, isAdditive, details) => selectPositions(positions, isAdditive, this.send, details);

  preload({ layer }) {
    if (layer) loadLayer(layer).catch(console.warn);
  }

  /** Show `payload`, from `live_plots.serialize_plot`, once its files have loaded. */
  async show(payload) {
    const key = JSON.stringify(payload);
    if (key === this.requestedKey) return;
    this.requestedKey = key;
    try {
      const layer = payload.layer && (await loadLayer(payload.layer));
      if (key !== this.requestedKey) return;
      const hasSamePoints = layer && layer.geometryUrl === this.layer?.data?.geometryUrl;
      if (hasSamePoints) {
        // Paint the new colors first. Plotly then redraws the legend and the overlays.
        this.layer.setData(layer);
        this.layer.draw();
        await new Promise((resolve) => (document.hidden ? resolve() : requestAnimationFrame(() => setTimeout(resolve))));
        if (key !== this.requestedKey) return;
      }
      this.content = { json: payload.json, links: decodeLinks(payload.links), layer };
      this.render(true);
    } catch (error) {
      if (key === this.requestedKey) this.requestedKey = null;
      console.warn(error);
    }
  }

  render(isForced = false) {
    const plot = this.parentElement.closest('[class*="st-key-plot_"]')?.querySelector(".js-plotly-plot");
    if (!plot?._fullLayout || !this.content) return;
    // Streamlit may restore the placeholder, or a figure that it adopted earlier.
    if (!isForced && plot.layout.meta?.renderId === this.renderId && !plot.layout.selections?.length) return;
    if (!isForced && this.isPointerDown) return;
    this.renderId = performance.now();
    const { json, links, layer } = this.content, figure = JSON.parse(json);
    // Plotly gives a new or purged plot another `on`, without the old handlers.
    if (plot.on !== this.attachedOn) this.attach(plot);
    if (layer) (this.layer ??= new PointLayer(plot, this.select)).setData(layer);
    else this.removeLayer();
    highlightMarks(figure, links);
    // Keep the template and size that Streamlit set. It adopts the new figure after rendering.
    const { template, width, height } = plot.layout;
    const layout = { ...figure.layout, template, width, height, meta: { ...figure.layout.meta, renderId: this.renderId }, selections: [], selectionrevision: this.renderId };
    const isSameView = json === this.renderedJson || (layout.uirevision ?? NaN) === plot.layout.uirevision;
    if (isSameView) copyZoom(plot.layout, layout);
    this.renderedJson = json;
    this.dragMode = figure.layout.dragmode;
    this.drawnKey = null;
    window.Plotly.react(plot, figure.data, layout).then(this.handleRedraw);
  }

  attach(plot) {
    this.detach();
    Object.assign(this, { plot, attachedOn: plot.on });
    plot.livePlot = this;
    this.plotlyHandlers = {
      plotly_afterplot: this.handleRedraw,
      plotly_relayout: this.handleRelayout,
      plotly_selected: this.handleLasso,
      plotly_click: this.handleMarkClick,
      plotly_legendclick: this.handleLegendClick,
      plotly_legenddoubleclick: () => !this.layer,
    };
    for (const [name, handler] of Object.entries(this.plotlyHandlers)) plot.on(name, handler);
    const options = { capture: true, signal: (this.abortController = new AbortController()).signal };
    plot.addEventListener("pointerdown", (event) => Object.assign(this, { pointerDown: event, isPointerDown: true }), options);
    document.addEventListener("pointercancel", () => (this.isPointerDown = false), options);
    // During a press Plotly covers the page, so the release does not reach the plot.
    document.addEventListener("pointerup", this.handlePointerUp, options);
  }

  detach() {
    this.abortController?.abort();
    for (const [name, handler] of Object.entries(this.plotlyHandlers ?? {})) this.plot.removeListener?.(name, handler);
    this.removeLayer();
  }

  removeLayer() {
    this.layer?.remove();
    this.layer = null;
  }

  get isAdditive() {
    return Boolean(this.pointerDown?.shiftKey || this.pointerDown?.ctrlKey || this.pointerDown?.metaKey);
  }

  handleRedraw = () => {
    if (!this.layer?.project()) return;
    const key = this.layer.projectionKey + this.layer.data.stylesUrl;
    if (key !== this.drawnKey) this.layer.draw();
    this.drawnKey = key;
  };

  /** Return to the lasso after a zoom or a pan, since Streamlit's toolbar has no button for it. */
  handleRelayout = (changes) => {
    this.handleRedraw();
    const hasMoved = Object.keys(changes).some((name) => /^[xy]axis\.(auto)?range|^(map|geo)\./.test(name));
    if (hasMoved && this.dragMode === "lasso" && this.plot._fullLayout.dragmode !== "lasso") {
      window.Plotly.relayout(this.plot, { dragmode: "lasso" });
    }
  };

  handlePointerUp = (event) => {
    const { pointerDown, layer } = this;
    this.isPointerDown = false;
    if (!layer || !pointerDown?.target.matches(".nsewdrag") || pointerDown.button || pointerDown.isHandled) return;
    pointerDown.isHandled = true;
    if (Math.hypot(event.clientX - pointerDown.clientX, event.clientY - pointerDown.clientY) > MAX_CLICK_DISTANCE) return;
    const cluster = layer.findCenterAt(event), index = layer.findPointAt(pointerDown), { isAdditive } = this;
    const isDoubleClick = event.timeStamp - this.lastClickTime < DOUBLE_CLICK_MS && index === this.lastClickIndex;
    Object.assign(this, { lastClickTime: event.timeStamp, lastClickIndex: index });
    clearTimeout(this.clearTimer);
    if (isDoubleClick) window.Plotly.relayout(this.plot, { "xaxis.autorange": true, "yaxis.autorange": true });
    else if (cluster) this.selectGroup("cluster", cluster, layer.data.clusters);
    else if (index >= 0) this.select([layer.data.positions[index]], isAdditive);
    else this.clearTimer = setTimeout(this.select, DOUBLE_CLICK_MS, [], isAdditive); // A double click only zooms out.
  };

  handleMarkClick = ({ points }) => {
    const positions = getLinkedPositions(this.content.links, points.slice(0, 1));
    // A 3D scene emits the event on every frame while the button is down.
    if (!positions.length || !this.pointerDown || this.pointerDown.isHandled) return;
    this.pointerDown.isHandled = true;
    setTimeout(this.select, 0, positions, this.isAdditive);
  };

  handleLasso = (event) => {
    // Plotly emits the event again whenever it redraws the outline.
    if (!event?.lassoPoints || !this.pointerDown || this.pointerDown.isLassoHandled) return;
    this.pointerDown.isLassoHandled = true;
    const { layer, isAdditive } = this;
    if (layer) {
      const { x, y } = event.lassoPoints;
      this.select(layer.findPositionsInPolygon({ x, y }), isAdditive, layer.data.isSampled ? { polygon: [x, y] } : {});
    }
    const positions = layer ? null : getLinkedPositions(this.content.links, event.points);
    // Plotly is still finishing the gesture. Afterwards, drop its outline and its own highlight.
    setTimeout(() => {
      if (positions) this.select(positions, isAdditive);
      this.render(true);
    });
  };

  handleLegendClick = ({ data, curveNumber }) => {
    const group = data[curveNumber].meta?.group;
    if (!this.layer || group === undefined) return true;
    this.selectGroup("group", group, this.layer.data.groups);
    return false;
  };

  /** Select the points whose entry in `values` is `value`. The server adds any that are not drawn. */
  selectGroup(name, value, values) {
    const { positions, isSampled } = this.layer.data;
    this.select(positions.filter((_, index) => values[index] === value), this.isAdditive, isSampled ? { [name]: value } : {});
  }
}

export default function ({ parentElement, data: { selection, ...payload }, setTriggerValue }) {
  const livePlot = (parentElement.livePlot ??= new LivePlot(parentElement));
  livePlot.send = (event) => setTriggerValue("selected", event);
  if (selection) receiveSelection(selection);
  livePlot.serverPayload = payload;
  if (!livePlot.previewPayload) livePlot.show(payload);
  return () => {
    livePlot.remove();
    delete parentElement.livePlot;
  };
}
