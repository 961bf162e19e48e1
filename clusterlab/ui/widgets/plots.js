// Export plots for publication. Streamlit cannot pass callbacks to Plotly, so the button is added here.
// Streamlit drops a script that contains anything like an HTML tag, so elements use the DOM API.
window.clusterlabPlots ??= (() => {
  const MM_PER_INCH = 25.4, POINTS_PER_INCH = 72;
  const MAX_CANVAS_SIDE = 16384, MAX_RECTANGLES = 60000, MAX_VECTOR_POINTS = 20000;
  const TEXT_COLOR = "#222222", FONT_FAMILY = "Arial, Helvetica, sans-serif";
  const FIELDS = {
    width: ["Width (mm)", 30, 1200],
    height: ["Height (mm)", 20, 2000],
    fontSize: ["Smallest type (pt)", 4, 36],
    dpi: ["PNG resolution (dpi)", 50, 2400],
  };
  const DEFAULT_FONT_SIZES = [7, 6, 5], MAX_TREE_HEIGHT_MM = 240;
  const savedOptions = { width: 180, height: 126, fontSize: DEFAULT_FONT_SIZES[0], dpi: 300 };

  const createElement = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const createSvgElement = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const toDataUrl = (svg) => `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;

  async function rasterizeImage(src, width, height) {
    const image = createElement("img", { src });
    await image.decode();
    const canvas = createElement("canvas", { width: width ?? image.width, height: height ?? image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return canvas;
  }

  // Copy `plot` at its current zoom, dark on white in any theme, with SVG traces where feasible.
  function buildPrintFigure(plot, size) {
    const layout = JSON.parse(JSON.stringify(plot.layout));
    const axis = { automargin: true, zeroline: false, gridcolor: "#E6E6E6", linecolor: "#BBBBBB" };
    const font = { color: TEXT_COLOR, family: FONT_FAMILY, size: 12 };
    layout.template = { layout: { font, xaxis: { ...axis, title: { standoff: 8 } }, yaxis: { ...axis, title: { standoff: 8 } } } };
    Object.assign(layout, { paper_bgcolor: "white", plot_bgcolor: "white", selections: [] });
    const traces = plot.getPrintTraces?.(size) ?? plot.data;
    const pointCount = traces.reduce((sum, trace, index) => sum + (trace.x?.length ?? plot._fullData[index]._length ?? 0), 0);
    const toVectorType = (type) => (type === "scattergl" && MAX_VECTOR_POINTS >= pointCount ? "scatter" : type);
    return { data: traces.map((trace) => ({ ...trace, type: toVectorType(trace.type) })), layout };
  }

  // Replace the heatmap bitmap `image` by rectangles, because vector editors would blur it.
  async function vectorizeHeatmap(image) {
    const canvas = await rasterizeImage(image.href.baseVal), { width, height } = canvas;
    const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer);
    const paths = new Map();
    let rectangleCount = 0;
    for (let top = 0, bottom = 1; height > top; top = bottom++) {
      const row = pixels.subarray(top * width, bottom * width);
      while (height > bottom && row.every((pixel, x) => pixel === pixels[bottom * width + x])) bottom++;
      for (let left = 0, right = 1; width > left; left = right++) {
        while (row[right] === row[left]) right++;
        if (++rectangleCount > MAX_RECTANGLES) return;
        const outline = `M${left} ${top}H${right}V${bottom}H${left}z`;
        if (row[left] >>> 24) paths.set(row[left], (paths.get(row[left]) ?? "") + outline);
      }
    }
    const [x, y, targetWidth, targetHeight] = ["x", "y", "width", "height"].map((name) => image.getAttribute(name));
    const transform = `translate(${x} ${y}) scale(${targetWidth / width} ${targetHeight / height})`;
    const cells = createSvgElement("g", { transform, "shape-rendering": "crispEdges" });
    for (const [pixel, d] of paths) {
      const [red, green, blue, alpha] = new Uint8Array(Uint32Array.of(pixel).buffer);
      cells.append(createSvgElement("path", { d, fill: `rgb(${red},${green},${blue})`, "fill-opacity": alpha / 255 }));
    }
    image.replaceWith(cells);
  }

  // Return the layout scale at which the smallest text of `plot` measures `fontSize` points.
  function computePixelsPerMm(plot, fontSize) {
    const sizes = [...plot.querySelectorAll(".main-svg text")].map((text) => parseFloat(text.style.fontSize));
    return (Math.min(12, ...sizes.filter(Boolean)) / fontSize) * (POINTS_PER_INCH / MM_PER_INCH);
  }

  // Return the print figure, adapted by `print_layouts.js` to the `size` in pixels that the options give.
  function adaptPrintFigure(plot, { width, height, fontSize }) {
    const scale = computePixelsPerMm(plot, fontSize), size = { width: width * scale, height: height * scale };
    const screenHeight = plot._context.toImageButtonOptions.height;
    return { size, ...window.clusterlabPrintLayouts(buildPrintFigure(plot, size), size.width, size.height, screenHeight) };
  }

  async function renderSvg(plot, options) {
    const { width, height } = options, { data, layout, size } = adaptPrintFigure(plot, options);
    const markup = await Plotly.toImage({ data, layout }, { format: "svg", imageDataOnly: true, ...size });
    const svg = new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
    await Promise.all([...svg.querySelectorAll(".heatmaplayer image")].map(vectorizeHeatmap));
    svg.setAttribute("width", `${width}mm`);
    svg.setAttribute("height", `${height}mm`);
    return svg;
  }

  // Insert a pHYs chunk for `dpi` after the IHDR chunk, because canvas.toBlob writes none.
  async function setPngResolution(png, dpi) {
    const chunk = new DataView(new ArrayBuffer(21)), pixelsPerMeter = Math.round((1000 * dpi) / MM_PER_INCH);
    [9, 0x70485973, pixelsPerMeter, pixelsPerMeter].forEach((value, index) => chunk.setUint32(4 * index, value));
    chunk.setUint8(16, 1);
    let crc = -1;
    for (const byte of new Uint8Array(chunk.buffer, 4, 13)) {
      crc ^= byte;
      for (let bit = 8; bit; bit--) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    chunk.setInt32(17, ~crc);
    return new Blob([png.slice(0, 33), chunk, png.slice(33)], { type: "image/png" });
  }

  const getPixelSize = ({ width, height, dpi }) => [width, height].map((mm) => Math.round((mm * dpi) / MM_PER_INCH));

  async function exportPlot(plot, options, format) {
    const svg = await renderSvg(plot, options);
    if (format === "svg") return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    const tooLargeError = new Error("That is more pixels than a browser can draw. Lower the resolution, or save as SVG.");
    if (Math.max(...getPixelSize(options)) > MAX_CANVAS_SIDE) throw tooLargeError;
    const canvas = await rasterizeImage(toDataUrl(svg), ...getPixelSize(options));
    const png = await new Promise((resolve) => canvas.toBlob(resolve));
    if (!png) throw tooLargeError;
    return setPngResolution(png, options.dpi);
  }

  // Return whether a category axis of `axisLetter` ("x" or "y") omits tick labels in `svg`.
  function hasOmittedTickLabels(plot, svg, axisLetter) {
    const countTickLabels = (name) => svg.querySelectorAll(`.${name.replace("axis", "")}tick text`).length;
    return Object.entries(plot._fullLayout).some(([name, axis]) =>
      name.startsWith(`${axisLetter}axis`) && axis.type === "category" && axis.showticklabels
      && Math.floor(Math.abs(axis.range[1] - axis.range[0])) > countTickLabels(name));
  }

  const getWarnings = (plot, options, svg) => [
    adaptPrintFigure(plot, options).warning,
    hasOmittedTickLabels(plot, svg, "x") && "Some column names are left out: raise the width or lower the type size.",
    hasOmittedTickLabels(plot, svg, "y") && "Some row names are left out: raise the height or lower the type size.",
    plot._fullLayout.scene && "A 3D view is saved as pixels, not as shapes.",
  ].filter(Boolean);

  function openDialog(plot) {
    const { filename } = plot._context.toImageButtonOptions;
    const csvButton = plot.closest('[class*="st-key-plot_"]').querySelector('[class*="st-key-numbers_"] button');
    const createField = ([name, [title, min, max]]) => createElement("label", {}, title,
      createElement("input", { type: "number", name, min, max, step: "any", required: true, value: savedOptions[name] }));
    const createButton = ([value, title]) => createElement("button", { value, type: "button" }, title);
    const buttonTitles = { svg: "Save SVG", png: "Save PNG", csv: "Save the numbers (CSV)", close: "Close" };
    const preview = createElement("img", { alt: "The plot as it will be saved" }), note = createElement("p", { role: "status" });
    const form = createElement("form", {},
      createElement("h2", {}, "Save this plot"),
      createElement("div", { className: "row" }, ...Object.entries(FIELDS).map(createField)),
      preview, note,
      createElement("div", { className: "row" }, ...Object.entries(buttonTitles).map(createButton)));
    const dialog = createElement("dialog", { id: "save-plot", ariaLabel: "Save this plot" }, form);
    const { color, backgroundColor, fontFamily } = getComputedStyle(document.querySelector(".stApp"));
    Object.assign(dialog.style, { color, backgroundColor, fontFamily });
    const readOptions = () => Object.fromEntries(Object.keys(FIELDS).map((name) => [name, form[name].valueAsNumber]));
    const editedFields = new Set();
    let latestRequestId = 0, pendingRefresh;

    // Fill in the fields that the user has not edited. A plot with one row per category keeps its height.
    function resolveOptions(fontSize) {
      const options = { ...readOptions(), ...(!editedFields.has("fontSize") && { fontSize }) };
      const { preferredHeight } = adaptPrintFigure(plot, options), maxHeight = plot.layout.meta?.tree ? MAX_TREE_HEIGHT_MM : FIELDS.height[2];
      const defaultHeight = Math.min(maxHeight, preferredHeight ? preferredHeight / computePixelsPerMm(plot, options.fontSize) : 0.7 * options.width);
      return editedFields.has("height") ? options : { ...options, height: Math.max(Math.ceil(defaultHeight), FIELDS.height[1]) };
    }

    // Render at the largest default font size that shows every x tick label and leaf, or else at the largest.
    async function renderBestFit() {
      let fallback;
      for (const fontSize of editedFields.has("fontSize") ? [0] : DEFAULT_FONT_SIZES) {
        const options = resolveOptions(fontSize), svg = await renderSvg(plot, options);
        if (!hasOmittedTickLabels(plot, svg, "x") && !adaptPrintFigure(plot, options).warning) return [options, svg];
        fallback ??= [options, svg];
      }
      return fallback;
    }

    async function refreshPreview() {
      if (!form.reportValidity()) return;
      const requestId = ++latestRequestId, [options, svg] = await renderBestFit();
      if (requestId !== latestRequestId) return;
      for (const name of ["height", "fontSize"]) if (!editedFields.has(name)) form[name].value = options[name];
      Object.assign(savedOptions, { width: options.width, dpi: options.dpi });
      preview.src = toDataUrl(svg);
      note.textContent = [`The PNG has ${getPixelSize(options).join(" × ")} pixels.`, ...getWarnings(plot, options, svg)].join(" ");
    }

    async function handleClick({ target: { value, type } }) {
      if (type !== "button") return;
      if (value === "close") dialog.close();
      else if (value === "csv") csvButton.click();
      else if (form.reportValidity()) {
        await pendingRefresh;
        const href = URL.createObjectURL(await exportPlot(plot, readOptions(), value));
        createElement("a", { href, download: `${filename}.${value}` }).click();
        setTimeout(URL.revokeObjectURL, 60000, href);
      }
    }

    const showError = (error) => (note.textContent = error.message);
    form.oninput = ({ target }) => editedFields.add(target.name);
    form.onchange = () => (pendingRefresh = refreshPreview().catch(showError));
    form.onclick = (event) => handleClick(event).catch(showError);
    dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    dialog.showModal();
    form.onchange();
  }

  // Add the button again whenever Plotly recreates a modebar.
  const observer = new MutationObserver(() => {
    for (const modebar of document.querySelectorAll('[class*="st-key-plot_"] .modebar:not(:has(.save-plot))')) {
      const onclick = () => openDialog(modebar.closest(".js-plotly-plot"));
      const button = createElement("button", { className: "modebar-btn save-plot", ariaLabel: "Save this plot", onclick }, "Save");
      button.dataset.title = "Save as SVG, PNG or CSV";
      modebar.querySelector('[data-title$="ullscreen"]')?.after(button);
    }
  });
  observer.observe(document.body, { childList: true, subtree: true });
  return observer;
})();
