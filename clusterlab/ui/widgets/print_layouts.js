// Adapt a figure to the size at which `plots.js` saves it. The figure's `layout.meta` holds the data.
// Streamlit drops a script that contains anything like an HTML tag, so comparisons use ">".
window.clusterlabPrintLayouts ??= (() => {
  const LABEL_PITCH = 11, CHARACTER_WIDTH = 5.5, LEGEND_ROW_HEIGHT = 19, TREE_MARGIN = 70, AXIS_HEIGHT = 75;
  const MIN_HEATMAP_WIDTH = 300, LINE_BREAK = "\u003cbr>";

  const getTextWidth = (texts) => CHARACTER_WIDTH * Math.max(0, ...texts.flatMap((text) => text.split(LINE_BREAK)).map(({ length }) => length));
  const getLegendNames = (data) => data.filter(({ showlegend }) => showlegend).map(({ name }) => name);

  /** Estimate the height of a horizontal legend of `names`, whose columns have equal widths. */
  function getLegendHeight(names, width) {
    const columnCount = Math.max(1, Math.floor(width / (1.2 * getTextWidth(names) + 45)));
    return LEGEND_ROW_HEIGHT * Math.ceil(names.length / columnCount);
  }

  /** Lay out `tree`, from `dendrogram._serialize_tree`, with its last `leafCount` - 1 merges. */
  function layOutTree({ labels, colors, heights, children }, leafCount) {
    const leaves = [], lines = new Map(), firstMerge = children.length - (leafCount - 1);
    const addLine = (node, x, y) => {
      const line = lines.get(colors[node]) ?? lines.set(colors[node], { x: [], y: [] }).get(colors[node]);
      line.x.push(...x, null);
      line.y.push(...y, null);
    };
    const visit = (node) => {
      const merge = node - (labels.length - children.length);
      if (firstMerge > merge) return [0, leaves.push(node) - 1];
      const points = children[merge].map(visit), x = heights[merge];
      points.forEach(([childX, y], side) => addLine(children[merge][side], [childX, x], [y, y]));
      addLine(node, [x, x], points.map(([, y]) => y));
      return [x, (points[0][1] + points[1][1]) / 2];
    };
    visit(labels.length - 1);
    return { leaves, lines };
  }

  /** A tree whose leaves do not fit across is turned on its side, with as many leaves as fit down. */
  function adaptTree({ data, layout }, width, height) {
    const { tree } = layout.meta, maxLeafCount = tree.children.length + 1, shownCount = layout.xaxis.tickvals.length;
    const [left, right] = layout.xaxis.range, isZoomed = left > 0 || shownCount - 1 > right;
    if (isZoomed || (shownCount === maxLeafCount && width - TREE_MARGIN >= LABEL_PITCH * shownCount)) return {};
    const legendTraces = data.filter(({ showlegend }) => showlegend);
    const frameHeight = AXIS_HEIGHT + getLegendHeight(getLegendNames(data), width);
    const leafCount = Math.max(2, Math.min(maxLeafCount, Math.floor((height - frameHeight) / LABEL_PITCH)));
    const { leaves, lines } = layOutTree(tree, leafCount), isFolded = tree.rowCount > leafCount;
    const foldedLeaves = leaves.filter((node) => tree.sizes[node] > 1);
    const triangles = {
      x: foldedLeaves.map(() => 0), y: foldedLeaves.map((node) => leaves.indexOf(node)), mode: "markers", cliponaxis: false,
      marker: { symbol: "triangle-right", size: 8, color: foldedLeaves.map((node) => tree.colors[node]) },
    };
    const branches = [...lines].map(([color, line]) => ({ ...line, mode: "lines", line: { color, width: 1.2 } }));
    return {
      data: [...legendTraces, ...[...branches, triangles].map((trace) => ({ ...trace, showlegend: false }))],
      layout: {
        ...layout,
        xaxis: { title: layout.yaxis.title, range: [0, 1.03 * Math.max(...tree.heights) || 1] },
        yaxis: {
          tickvals: [...leaves.keys()], ticktext: leaves.map((node) => tree.labels[node]), tickfont: layout.xaxis.tickfont,
          range: [leafCount, -1], showgrid: false, ticklabelstandoff: 5,
          title: { text: isFolded ? tree.foldedTitle.replace("{leaves}", leafCount) : "" },
        },
        legend: { ...layout.legend, xref: "container", x: 0, yref: "container", y: 1, yanchor: "top" },
        margin: { ...layout.margin, t: 4 },
        shapes: layout.shapes?.map(({ y0, line, label }) => (
          { type: "line", x0: y0, x1: y0, yref: "paper", y0: 0, y1: 1, line, label: { ...label, textposition: "start", xanchor: "left", yanchor: "bottom", textangle: 0 } })),
      },
      preferredHeight: frameHeight + LABEL_PITCH * maxLeafCount + 1,
      warning: isFolded && maxLeafCount > leafCount && "The tree is folded: raise the height or lower the type size for more leaves.",
    };
  }

  /** A narrow heat map has its legend below, and any heat map has bars wide enough for their titles. */
  function adaptHeatmap({ data, layout }, width, height, screenHeight) {
    const { xaxis, xaxis2, yaxis } = layout, legendWidth = getTextWidth(getLegendNames(data)) + 50;
    const namesWidth = yaxis.showticklabels ? getTextWidth(Object.values(yaxis.labelalias)) : 0;
    const isNarrow = MIN_HEATMAP_WIDTH > width - namesWidth - legendWidth;
    const bodyWidth = Math.max(60, width - 16 - namesWidth - (isNarrow ? 0 : legendWidth));
    const barsEnd = Math.min(0.6, xaxis2.domain[0] + ((LABEL_PITCH + 2) * xaxis2.categoryarray.length) / bodyWidth);
    if (barsEnd > xaxis2.domain[1]) {
      xaxis.domain[0] += barsEnd - xaxis2.domain[1];
      xaxis2.domain[1] = barsEnd;
    }
    if (!isNarrow) return {};
    // Stack one legend for each bar at the bottom.
    const groups = Object.groupBy(data.filter(({ showlegend }) => showlegend), ({ legendgroup }) => legendgroup);
    const { font, grouptitlefont } = layout.legend;
    let bottom = 0;
    Object.values(groups).reverse().forEach((traces, index) => {
      const key = `legend${index + 2}`, title = { ...traces[0].legendgrouptitle, side: "top", font: grouptitlefont };
      for (const trace of traces) {
        const name = trace.name.split(LINE_BREAK).join(" ");
        Object.assign(trace, { legend: key, legendgroup: undefined, legendgrouptitle: undefined });
        if (width - 60 > getTextWidth([name])) trace.name = name;
      }
      const names = getLegendNames(traces), extraLineCount = names.join().split(LINE_BREAK).length - 1;
      bottom += LEGEND_ROW_HEIGHT + 6 + getLegendHeight(names, bodyWidth + namesWidth) + 13 * extraLineCount;
      layout[key] = { title, font, orientation: "h", maxheight: height, x: 0, xref: "container", y: bottom / height, yref: "container", yanchor: "top" };
    });
    return { preferredHeight: screenHeight + bottom };
  }

  /** A map is as tall as its outlines and its legend need, but not taller than it is wide. */
  function adaptMap({ data, layout }, width) {
    const { l, r, t } = layout.margin, bodyHeight = (width - l - r) * Math.min(1, layout.meta.aspectRatio);
    return { preferredHeight: bodyHeight + t + getLegendHeight(data.map(({ name }) => name).filter(Boolean), width - l - r) };
  }

  /**
   * Return `figure` for `width` by `height` pixels, with the "preferredHeight" that shows every name
   * and any "warning". `figure` may be modified. `screenHeight` is its own height, if it has one.
   */
  return (figure, width, height, screenHeight) => {
    const { tree, heatmap, aspectRatio } = figure.layout.meta ?? {};
    const adapt = (tree && adaptTree) || (heatmap && adaptHeatmap) || (aspectRatio && adaptMap) || (() => ({}));
    return { ...figure, preferredHeight: screenHeight, ...adapt(figure, width, height, screenHeight) };
  };
})();
