// Renders the model's HTML, and sends click, change and key events to Python.

const FIELD_SELECTOR = "input, select, textarea";
const TEXT_TYPES = ["text", "number", "textarea"];
const INTERACTION_TIMEOUT_MS = 10_000;
const BUSY_DELAY_MS = 400;

// Update `current` to match `next` with the fewest DOM mutations.
function patchNode(current, next) {
  if (current.nodeName !== next.nodeName) return current.replaceWith(next);
  const hasFields = current.querySelector?.(FIELD_SELECTOR) || current.matches?.(FIELD_SELECTOR);
  if (!hasFields && current.isEqualNode(next)) return;
  if (current.nodeType !== Node.ELEMENT_NODE) return void (current.nodeValue = next.nodeValue);
  const value = next.value;
  const isTyping =
    current === document.activeElement &&
    TEXT_TYPES.includes(current.type) &&
    current.defaultValue === next.defaultValue;
  for (const { name } of [...current.attributes]) {
    if (!next.hasAttribute(name) && name !== "open") current.removeAttribute(name);
  }
  for (const attribute of next.attributes) {
    if (current.getAttribute(attribute.name) !== attribute.value) {
      current.setAttributeNode(attribute.cloneNode());
    }
  }
  patchChildren(current, next);
  if (current.matches(FIELD_SELECTOR) && !isTyping && !current.matches("[type=range]:active")) {
    current.value = value;
    current.checked = next.checked;
  }
}

function patchChildren(current, next) {
  const currentNodes = [...current.childNodes];
  const nextNodes = [...next.childNodes];
  nextNodes.forEach((node, index) =>
    currentNodes[index] ? patchNode(currentNodes[index], node) : current.append(node),
  );
  currentNodes.slice(nextNodes.length).forEach((node) => node.remove());
}

// Scroll the nearest scroll container below `root`, never the notebook.
function scrollWithinContainer(element, root) {
  let container = element.parentElement;
  while (container !== root && !/auto|scroll/.test(getComputedStyle(container).overflow)) {
    container = container.parentElement;
  }
  const inner = element.getBoundingClientRect();
  const outer = container.getBoundingClientRect();
  const stickyWidth = parseFloat(getComputedStyle(container).scrollPaddingLeft) || 0;
  const getOffset = (low, high, start, size) =>
    low < start || high > start + size ? (low + high) / 2 - start - size / 2 : 0;
  container.scrollBy(
    getOffset(inner.left, inner.right, outer.left + stickyWidth, container.clientWidth - stickyWidth),
    getOffset(inner.top, inner.bottom, outer.top, container.clientHeight),
  );
}

function findOutermostView(el) {
  return el.closest(".gl-workbench") ?? el.closest(".gl-view") ?? el;
}

// Focus and scroll positions change only in response to the user, never during a background run.
function recordInteraction(el) {
  findOutermostView(el).glInteractionTime = performance.now();
}

function followsInteraction(el) {
  return performance.now() - findOutermostView(el).glInteractionTime < INTERACTION_TIMEOUT_MS;
}

// Scroll to `elements`, but only as far as keeps `anchor` in view.
function revealElements(elements, anchor) {
  const options = { block: "nearest", inline: "nearest" };
  const anchorTop = anchor?.getBoundingClientRect().top;
  elements.forEach((node) => node.scrollIntoView(options));
  if (anchor?.getBoundingClientRect().top < anchorTop) anchor.scrollIntoView(options);
}

function saveFile(fileName, bytes) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function render({ model, el }) {
  const viewId = Math.random(); // every view of the model receives a reply; only the sender acts
  let errorMessage = "";
  let timer;
  let busyTimer;
  let pendingEventCount = 0;
  let clickedDrawing = null;
  let revealedKeys = new Set();
  let wasVisible = false;
  let lastClickWasLink = false;
  el.classList.add("gl", "gl-panel");
  el.tabIndex = -1;
  el.dataset.lmSuppressShortcuts = "true"; // otherwise JupyterLab consumes Enter and the arrows

  const scrollToFollowed = () =>
    el.querySelectorAll(".gl-follow").forEach((node) => scrollWithinContainer(node, el));
  const revealChanges = () => {
    const isVisible = el.offsetWidth > 0;
    const elements = isVisible ? [...el.querySelectorAll("[data-reveal]")] : [];
    if (isVisible && followsInteraction(el)) {
      const changed = elements.filter((node) => !revealedKeys.has(node.dataset.reveal));
      revealElements(changed, clickedDrawing);
      // The link that opened this tab is now hidden, so it cannot keep the focus for the keys.
      if (!wasVisible && model.get("_key_names").length) el.focus({ preventScroll: true });
    }
    revealedKeys = new Set(elements.map((node) => node.dataset.reveal));
    wasVisible = isVisible;
  };
  const updateScrolling = () => {
    scrollToFollowed();
    revealChanges();
  };
  const updateDom = () => {
    const template = document.createElement("template");
    template.innerHTML = model.get("html");
    if (errorMessage) {
      const attributes = { className: "gl-note gl-event-error", role: "alert", textContent: errorMessage };
      template.content.append(Object.assign(document.createElement("p"), attributes));
    }
    const hadFocus = el.contains(document.activeElement);
    patchChildren(el, template.content);
    if (hadFocus && !el.contains(document.activeElement)) el.focus({ preventScroll: true });
    updateScrolling();
    // An element with data-delay-ms reports its event after that delay, so the kernel needs no timer.
    const delayed = el.querySelector("[data-delay-ms]");
    clearTimeout(timer);
    if (delayed) timer = setTimeout(() => reportEvent(delayed), delayed.dataset.delayMs);
  };
  const setError = (message) => {
    if (message === errorMessage) return;
    errorMessage = message;
    updateDom();
  };
  // A slow reply, as when a large file is read or a cell is running, shows a progress bar.
  const countPendingEvents = (change) => {
    pendingEventCount += change;
    const setBusy = (isBusy) => (el.ariaBusy = isBusy ? "true" : null);
    clearTimeout(busyTimer);
    if (pendingEventCount > 0) busyTimer = setTimeout(() => setBusy(true), BUSY_DELAY_MS);
    else setBusy(false);
  };
  const sendEvent = (name, values) => {
    recordInteraction(el);
    countPendingEvents(1);
    model.send({ name, values, viewId });
    setError("");
  };
  const reportEvent = (target, ...fieldValue) => {
    clickedDrawing = target.closest(".gl-tree-box");
    for (let node = target; node && node !== el; node = node.parentElement) {
      for (const name of model.get("_event_names")) {
        const value = node.getAttribute(`data-${name.replaceAll("_", "-")}`);
        if (value !== null) return sendEvent(name, value ? [value, ...fieldValue] : fieldValue);
      }
    }
  };
  const handleShortcut = (event) => {
    const { target, key } = event;
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    const isInView = (el.closest(".gl-view") ?? el).contains(target);
    if (hasModifier || !isInView || !model.get("_key_names").includes(key)) return;
    if (target.closest("input:not([type=checkbox], [type=range]), textarea")) return;
    event.preventDefault();
    event.stopPropagation();
    sendEvent(key, []);
  };

  el.addEventListener("click", ({ target, detail: clickCount }) => {
    // The first click of a double click may have put another link under the pointer.
    const isRepeatedLinkClick = clickCount > 1 && lastClickWasLink;
    if (clickCount <= 1) lastClickWasLink = Boolean(target.closest(".gl-link"));
    if (!isRepeatedLinkClick && !target.closest(FIELD_SELECTOR)) reportEvent(target);
  });
  el.addEventListener("input", ({ target }) => {
    if (target.type === "range") reportEvent(target, target.value);
  });
  el.addEventListener("change", ({ target }) => {
    if (target.type === "range") return;
    reportEvent(target, target.type === "checkbox" ? target.checked : target.value);
  });
  el.addEventListener("keydown", (event) => {
    const { target, key } = event;
    // Otherwise the notebook cancels Enter and undo.
    if (target.matches(FIELD_SELECTOR)) event.stopPropagation();
    else if (key === "Enter" && !target.matches("button, summary")) reportEvent(target);
  });
  window.addEventListener("keydown", handleShortcut, true);
  const resizeObserver = new ResizeObserver(updateScrolling); // a hidden panel cannot scroll
  resizeObserver.observe(el);
  model.on("change:html", () => {
    errorMessage = "";
    updateDom();
  });
  model.on("msg:custom", (reply, buffers) => {
    if (reply.viewId !== viewId) return;
    countPendingEvents(-1);
    if (reply.fileName) saveFile(reply.fileName, buffers[0]);
    else if ("error" in reply) {
      setError(reply.error);
      el.lastChild.scrollIntoView({ block: "nearest" });
    }
  });
  updateDom();
  return () => {
    window.removeEventListener("keydown", handleShortcut, true);
    resizeObserver.disconnect();
    clearTimeout(timer);
    clearTimeout(busyTimer);
  };
}

export default { render };
