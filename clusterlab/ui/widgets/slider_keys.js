// Streamlit commits a slider on every repeat of a held arrow key, and each commit is an undo step.
// Let the browser step the input without React's key handler, and commit once on release.
window.clusterlabSliderKeys ??= (() => {
  const setValue = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set;
  let heldSlider = null;

  function commitSlider() {
    const slider = heldSlider;
    heldSlider = null;
    if (!slider) return;
    // Only a key press commits, so step back and replay one.
    const direction = slider.valueAsNumber > Number(slider.min) ? 1 : -1;
    setValue.call(slider, slider.valueAsNumber - direction * Number(slider.step));
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    const key = direction > 0 ? "ArrowUp" : "ArrowDown";
    queueMicrotask(() => slider.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true })));
  }

  document.addEventListener("keydown", (event) => {
    const isArrow = event.key?.startsWith("Arrow") && !(event.shiftKey || event.altKey || event.ctrlKey || event.metaKey);
    if (!event.isTrusted || !isArrow || !event.target.matches('[data-testid="stSlider"] input')) return;
    event.stopPropagation();
    heldSlider = event.target;
  }, true);
  document.addEventListener("keyup", commitSlider, true);
  document.addEventListener("focusout", commitSlider, true);
  return true;
})();
