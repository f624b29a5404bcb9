// A BNF text area with line numbers, syntax highlighting and diagnostics.
// A transparent <textarea> lies over a highlighted copy of its text.

const DEBOUNCE_MS = 150;
const MAX_HIGHLIGHTED_LENGTH = 30_000;
const TOKEN_PATTERN = /(?<comment>#.*)|(?<name><[^\s<>|=][^<>|]*>)|(?<operator>::?=|\|)|(?<quoted>(?<!\w)(?:"[^"]*"|'[^']*')|`[^`]*`)|\w+|./gu;
const SEVERITY_ICONS = { error: "✕", warning: "!" };

function createElement(tagName, className, ...children) {
  const element = document.createElement(tagName);
  element.className = className;
  element.append(...children);
  return element;
}

function highlightLine(line, diagnostic) {
  return [...line.matchAll(TOKEN_PATTERN)].map(({ 0: text, index, groups }) => {
    const tokenType = Object.keys(groups).find((name) => groups[name]) ?? "text";
    const hasError = diagnostic?.severity === "error" && index === diagnostic.column - 1;
    return createElement("span", `gl-bnf-${tokenType}${hasError ? " gl-error-token" : ""}`, text);
  });
}

function render({ model, el }) {
  const textArea = createElement("textarea", "");
  const highlighted = createElement("div", "gl-highlighted");
  Object.assign(textArea, { spellcheck: false, ariaLabel: "Grammar in BNF", value: model.get("text") });
  el.classList.add("gl-source");
  el.append(createElement("div", "gl-text-layers", highlighted, textArea));
  const updateHighlighting = () => {
    const diagnostics = new Map(model.get("diagnostics").toReversed().map((item) => [item.line, item]));
    const rows = document.createDocumentFragment();
    textArea.value.split("\n").forEach((line, index) => {
      const diagnostic = diagnostics.get(index + 1);
      const icon = SEVERITY_ICONS[diagnostic?.severity] ?? "";
      const lineNumber = createElement("span", "gl-line-number", `${icon} ${index + 1}`);
      lineNumber.title = diagnostic?.message ?? "";
      const tokens = textArea.value.length > MAX_HIGHLIGHTED_LENGTH ? [line] : highlightLine(line, diagnostic);
      rows.append(createElement("div", diagnostic ? `gl-${diagnostic.severity}-line` : "", lineNumber, ...tokens));
    });
    highlighted.replaceChildren(rows);
  };
  let timer;
  const sendText = () => {
    clearTimeout(timer);
    model.set("text", textArea.value);
    model.save_changes();
  };
  textArea.addEventListener("input", () => {
    updateHighlighting();
    clearTimeout(timer);
    timer = setTimeout(sendText, DEBOUNCE_MS);
  });
  // The notebook cancels line breaks and undo in any field whose key events reach the cell.
  textArea.addEventListener("keydown", (event) => event.stopPropagation());
  textArea.addEventListener("change", sendText); // on blur, so that Save includes the last keys
  model.on("change:text", () => {
    if (textArea.value !== model.get("text")) textArea.value = model.get("text");
    updateHighlighting();
  });
  model.on("change:diagnostics", updateHighlighting);
  model.on("msg:custom", ({ line, column }) => {
    const precedingLines = textArea.value.split("\n").slice(0, line - 1);
    const offset = precedingLines.reduce((sum, text) => sum + text.length + 1, column - 1);
    textArea.focus({ preventScroll: true });
    textArea.setSelectionRange(offset, offset);
    highlighted.children[line - 1]?.scrollIntoView({ block: "nearest" });
  });
  updateHighlighting();
}

export default { render };
