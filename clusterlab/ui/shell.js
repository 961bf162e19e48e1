// Page-wide behavior that Streamlit lacks. The shell may run this script more than once.
if (!window.clusterlabShell) {
  window.clusterlabShell = true;
  const TEXT_FIELDS = 'textarea, input:not([type="range"], [type="checkbox"], [type="radio"], [type="file"])';
  const RETRY_INTERVAL_MS = 2000;

  /** Reload once the server responds. The delay also limits the rate if a fatal error recurs. */
  function reloadWhenReachable() {
    setTimeout(async () => {
      const response = await fetch("_stcore/health", { cache: "no-store" }).catch(() => null);
      if (response?.ok) location.reload();
      else reloadWhenReachable();
    }, RETRY_INTERVAL_MS);
  }

  // Streamlit reconnects without rerendering, and does not reconnect after a fatal error.
  const app = document.querySelector('[data-testid="stApp"]');
  let wasDisconnected = false;
  new MutationObserver(() => {
    const connectionState = app.dataset.testConnectionState;
    if (connectionState === "DISCONNECTED_FOREVER") reloadWhenReachable();
    else if (connectionState !== "CONNECTED") wasDisconnected = true;
    else if (wasDisconnected) location.reload();
  }).observe(app, { attributeFilter: ["data-test-connection-state"] });

  // Streamlit commits a typed date only when its calendar closes, so map Enter to Escape.
  document.addEventListener("keydown", ({ key, target }) => {
    if (key !== "Enter" || !target.matches('[data-testid="stDateInput"] [role="spinbutton"]')) return;
    target.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape", bubbles: true }));
  }, true);

  // A field sends its text from a timer after it loses focus. Queue the download behind that timer.
  document.addEventListener("click", (event) => {
    const button = event.target.closest('[data-testid="stDownloadButton"] button');
    if (!button || !event.isTrusted) return;
    event.stopPropagation();
    if (document.activeElement.matches(TEXT_FIELDS)) document.activeElement.blur();
    setTimeout(() => setTimeout(() => button.click()));
  }, true);

  // Ctrl+Z belongs to a text field only while it holds text that is not committed.
  let editedField = null;
  document.addEventListener("input", ({ target }) => {
    editedField = target.matches(TEXT_FIELDS) ? target : null;
  }, true);
  document.addEventListener("focusout", () => { editedField = null; }, true);
  document.addEventListener("keydown", (event) => {
    const { key, code, target } = event;
    if (key === "Enter" && target.matches("input")) editedField = null;
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    if (target === editedField && target.ariaExpanded !== "false") return;
    // On a non-Latin layout, use the position of the key.
    const letter = /^[\x00-\x7f]+$/.test(key) ? key.toLowerCase() : code.replace("Key", "").toLowerCase();
    const action = { z: event.shiftKey ? "redo" : "undo", y: event.ctrlKey && "redo" }[letter];
    const button = action && document.querySelector(`.st-key-${action} button`);
    if (!button) return;
    event.preventDefault();
    button.click();
  }, true);
}
