// Export the player's current frame as one image of all its panels, or as a link.
const PNG_SCALE = 2;
const MARGIN_PIXELS = 12;
// An exported file cannot use the page's web font, and the fallback fonts are wider.
const TEXT_SCALE = 0.9;

function createSvgElement(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return Object.assign(element, { textContent: text });
}

// Render the title or table cell `node` as SVG elements with its computed style.
function renderTextSvg(node, { x, y, width, height }) {
  const style = getComputedStyle(node);
  const [anchor, offsetX] = { left: ["start", 6], center: ["middle", width / 2], right: ["end", width - 6] }[style.textAlign];
  const font = {
    fill: style.color,
    "font-family": style.fontFamily,
    "font-size": TEXT_SCALE * parseFloat(style.fontSize),
    "font-weight": style.fontWeight,
  };
  const position = { x: x + offsetX, y: y + height / 2, dy: "0.35em", "text-anchor": anchor };
  const fill = node.matches(".marked") ? style.backgroundColor : "none";
  return [createSvgElement("rect", { x, y, width, height, fill }), createSvgElement("text", { ...position, ...font }, node.textContent)];
}

async function renderPlotSvg(plot, { x, y, width, height }) {
  const markup = await window.Plotly.toImage(plot, { format: "svg", width, height, imageDataOnly: true });
  const group = createSvgElement("g", { transform: `translate(${x} ${y})` });
  group.append(new DOMParser().parseFromString(markup, "image/svg+xml").documentElement);
  return [group];
}

async function toSvgDataUrl(panels) {
  const nodes = [...panels.querySelectorAll(".player-plot, .player-title, th, td")];
  const boxes = nodes.map((node) => node.getBoundingClientRect());
  const [left, top] = ["x", "y"].map((axis) => Math.min(...boxes.map((box) => box[axis])) - MARGIN_PIXELS);
  const width = Math.ceil(Math.max(...boxes.map((box) => box.right)) - left + MARGIN_PIXELS);
  const height = Math.ceil(Math.max(...boxes.map((box) => box.bottom)) - top + MARGIN_PIXELS);
  const fragments = nodes.map((node, i) => (node.matches(".player-plot") ? renderPlotSvg : renderTextSvg)(node, boxes[i]));
  const background = getComputedStyle(panels).getPropertyValue("--st-background-color");
  const svg = createSvgElement("svg", { width, height, viewBox: `${left} ${top} ${width} ${height}` });
  svg.append(createSvgElement("rect", { x: left, y: top, width, height, fill: background }), ...(await Promise.all(fragments)).flat());
  return `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
}

async function toPngDataUrl(panels) {
  const image = Object.assign(new Image(), { src: await toSvgDataUrl(panels) });
  await image.decode();
  const [width, height] = [PNG_SCALE * image.width, PNG_SCALE * image.height];
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return canvas.toDataURL();
}

async function downloadImage(panels, name, format) {
  const href = await { png: toPngDataUrl, svg: toSvgDataUrl }[format](panels);
  Object.assign(document.createElement("a"), { href, download: `${name}.${format}` }).click();
}

function copyLink(popover, button, step) {
  const link = new URL(location.href);
  if (step) link.searchParams.set("step", step);
  const [input, note] = popover.children;
  popover.hidden = false;
  input.value = link.href;
  input.focus();
  input.select();
  input.onblur = () => (popover.hidden = true);
  input.onkeydown = (event) => {
    event.stopPropagation();
    if (event.key === "Escape") button.focus();
  };
  // navigator.clipboard is unavailable over plain HTTP, which classroom servers use.
  const messages = [document.execCommand("copy") ? "Copied." : "Copy this link."];
  if (["localhost", "127.0.0.1", "[::1]"].includes(link.hostname)) {
    messages.push("It works only on this computer. To serve a class, start clusterlab with --host.");
  }
  if (link.searchParams.has("rows")) messages.push("The table that you typed is in it.");
  if (link.searchParams.get("data") === "table") messages.push("Your table is not in it: everyone sees their own.");
  note.textContent = messages.join(" ");
}
