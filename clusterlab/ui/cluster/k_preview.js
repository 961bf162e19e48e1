// While the k slider is ahead of the server, show the plot that was prepared for its value.
const POLL_INTERVAL_MS = 200, MAX_IDLE_MS = 3000;
const preview = (window.clusterlabPreview ??= { plots: {} });

const getLivePlot = () => document.querySelector(".st-key-chart_clusters .js-plotly-plot")?.livePlot;
const getSlider = () => document.querySelector('.st-key-k input[type="range"]');

/** Show the plot of the slider's value, and mark the text as outdated until the server follows. */
function syncPreview() {
  const livePlot = getLivePlot(), k = Number(getSlider()?.value);
  const isRunning = document.querySelector(".stApp").dataset.testScriptState !== "notRunning";
  if (isRunning || preview.isDragging) preview.lastActiveTime = performance.now();
  // The timeout covers a change that the server refuses, as it does from an outdated tab.
  const isAhead = preview.isMoved && k !== preview.k && performance.now() - preview.lastActiveTime < MAX_IDLE_MS;
  preview.isMoved = isAhead;
  document.body.classList.toggle("is-previewing", isAhead);
  if (!livePlot) return;
  const isCurrent = preview.plotsRevision === preview.revision;
  livePlot.previewPayload = isAhead ? (isCurrent && preview.plots[k]) || livePlot.previewPayload : null;
  livePlot.show(livePlot.previewPayload ?? livePlot.serverPayload);
}

export default function ({ parentElement, data }) {
  if (data.plots) {
    Object.assign(preview, { plots: data.plots, plotsRevision: data.revision });
    for (const payload of Object.values(data.plots)) getLivePlot()?.preload(payload);
    parentElement.dataset.values = Object.keys(data.plots).join(" ");
    return;
  }
  Object.assign(preview, data);
  syncPreview();
  parentElement.stopListening?.();
  const controller = new AbortController(), options = { capture: true, signal: controller.signal };
  const observer = new MutationObserver(() => {
    Object.assign(preview, { isMoved: Boolean(getSlider()?.closest(".st-key-k").matches(":focus-within, :active, :hover")), lastActiveTime: performance.now() });
    syncPreview();
  });
  const observeSlider = () => getSlider() && observer.observe(getSlider(), { attributeFilter: ["value", "aria-valuetext"] });
  observeSlider();
  document.addEventListener("pointerdown", ({ target }) => (preview.isDragging = Boolean(target.closest(".st-key-k"))), options);
  document.addEventListener("pointerup", () => (preview.isDragging = false), options);
  const timer = setInterval(() => (preview.isMoved ? syncPreview() : observeSlider()), POLL_INTERVAL_MS);
  parentElement.stopListening = () => {
    controller.abort();
    observer.disconnect();
    clearInterval(timer);
  };
  return () => {
    parentElement.stopListening();
    document.body.classList.remove("is-previewing");
  };
}
