// Connect the marks that Plotly draws to the selection. `figures/row_links.py` declares the links.
const SELECTED_COLOR = "#D55E00", DIMMED_OPACITY = 0.2;
const ARRAY_TYPES = {
  i1: Int8Array, u1: Uint8Array, i2: Int16Array, u2: Uint16Array,
  i4: Int32Array, u4: Uint32Array, f4: Float32Array, f8: Float64Array,
};

const decodeArray = (values) => (values?.bdata === undefined ? values : new ARRAY_TYPES[values.dtype](decodeBase64(values.bdata).buffer));

const decodeLinks = (links) => links.map(({ trace, positions, starts, stops }) => (
  { trace, positions: decodeArray(positions), starts: decodeArray(starts), stops: decodeArray(stops) }));

/** Return the table positions of Plotly event `points`. */
function getLinkedPositions(links, points) {
  return points.flatMap(({ curveNumber, pointNumber }) => {
    const link = links.find(({ trace }) => trace === curveNumber), [mark = 0] = [pointNumber].flat();
    return link ? [...link.positions.subarray(link.starts[mark], link.stops[mark])] : [];
  });
}

/** Return the indices of the marks of `link` whose rows are all selected, or with `isAny` some. */
function findSelectedMarks({ positions, starts, stops }, isAny) {
  const totals = new Int32Array(positions.length + 1);
  positions.forEach((position, index) => (totals[index + 1] = totals[index] + selectionStore.mask[position]));
  return [...starts.keys()].filter((mark) => {
    const selectedCount = totals[stops[mark]] - totals[starts[mark]];
    return selectedCount > 0 && (isAny || selectedCount === stops[mark] - starts[mark]);
  });
}

/** Outline each run of selected rows of the heat map `trace`, whose `y` may give the rows' edges. */
function buildRowOutlines({ y, y0 = 0, dy = 1 }, marks) {
  const isSelected = new Set(marks), ends = marks.filter((mark) => !isSelected.has(mark + 1)), edges = decodeArray(y);
  const getEdge = (mark) => edges?.[mark] ?? y0 + (mark - 0.5) * dy, { color } = getComputedStyle(document.querySelector(".stApp"));
  return marks.filter((mark) => !isSelected.has(mark - 1)).map((start, index) => (
    { type: "rect", xref: "x domain", x0: 0, x1: 1, y0: getEdge(start), y1: getEdge(ends[index] + 1), line: { color, width: 1.5 } }));
}

/** Copy the `marks` of a line or 3D trace, which Plotly cannot highlight. */
function buildHighlightTrace(trace, marks) {
  const axes = [..."xyz"].filter((axis) => trace[axis]).map((axis) => {
    const values = decodeArray(trace[axis]);
    return [axis, marks.map((mark) => values[mark])];
  });
  const { type, mode, xaxis, yaxis, marker } = trace;
  return {
    type, mode, xaxis, yaxis, ...Object.fromEntries(axes), hoverinfo: "skip", showlegend: false,
    line: { color: SELECTED_COLOR, width: 1.5 },
    marker: { color: marker?.colorscale?.[1][1] ?? marker?.color, symbol: marker?.symbol, size: marker?.size + 2 },
  };
}

/** Highlight the selected marks in `figure`, which is modified. */
function highlightMarks({ data, layout }, links) {
  if (!selectionStore.count) return;
  for (const link of links) {
    const trace = data[link.trace], marks = findSelectedMarks(link, trace.type === "heatmap");
    if (trace.type === "heatmap") {
      layout.shapes = [...(layout.shapes ?? []), ...buildRowOutlines(trace, marks)];
    } else if (trace.fill === "toself") {
      if (marks.length) trace.line = { ...trace.line, color: "#111", width: 1.2 };
      else trace.opacity = 0.35;
    } else if (trace.type === "scatter3d" || trace.mode === "lines") {
      if (marks.length) data.push(buildHighlightTrace(trace, marks));
      trace.opacity = trace.mode === "lines" ? 0.5 : DIMMED_OPACITY;
    } else {
      trace.selectedpoints = marks;
      trace.selected ??= { marker: { opacity: 1 } };
      trace.unselected ??= { marker: { opacity: DIMMED_OPACITY } };
    }
  }
}
