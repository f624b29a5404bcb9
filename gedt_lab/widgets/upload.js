// A button that sends files to Python in chunks, because Jupyter drops messages over 10 MB.

const CHUNK_BYTES = 2 ** 22;

function createElement(tagName, properties) {
  return Object.assign(document.createElement(tagName), properties);
}

function render({ model, el }) {
  const label = model.get("label");
  const button = createElement("button", { textContent: label, title: model.get("title") });
  const input = createElement("input", { type: "file", multiple: model.get("multiple"), hidden: true });
  const errorLabel = createElement("span", { className: "gl-problem", role: "alert" });
  el.classList.add("gl-panel", "gl-controls");
  el.append(button, input, errorLabel);
  let pendingReply;
  model.on("msg:custom", (reply) => pendingReply?.resolve(reply));
  const sendRequest = async (message, buffers = []) => {
    pendingReply = Promise.withResolvers();
    model.send(message, undefined, buffers);
    const { error } = await pendingReply.promise;
    if (error) throw new Error(error);
  };
  const sendFiles = async (files) => {
    const totalBytes = files.reduce((sum, file) => sum + file.size, 1);
    let sentBytes = 0;
    await sendRequest({ event: "begin" });
    for (const file of files) {
      for (let start = 0; start === 0 || start < file.size; start += CHUNK_BYTES) {
        button.textContent = `Uploading ${Math.round((100 * sentBytes) / totalBytes)}%`;
        const chunk = await file.slice(start, start + CHUNK_BYTES).arrayBuffer();
        await sendRequest({ event: "chunk", name: file.name }, [chunk]);
        sentBytes += chunk.byteLength;
      }
    }
    await sendRequest({ event: "end" });
  };
  button.addEventListener("click", () => input.click());
  input.addEventListener("change", async () => {
    button.disabled = true;
    errorLabel.textContent = "";
    try {
      if (input.files.length) await sendFiles([...input.files]);
    } catch (error) {
      errorLabel.textContent = error.message;
    } finally {
      input.value = ""; // so that selecting the same file fires another change event
      button.textContent = label;
      button.disabled = false;
    }
  });
}

export default { render };
