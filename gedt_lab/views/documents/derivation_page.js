
start({
  countSteps: () => data.frames.length - 1,
  getQuestion: (step) => data.frames[step].question && data.frames[step],
  show(step, isAsking) {
    const frame = getElement("frame");
    const isBiologyOpen = frame.querySelector("details")?.open ?? false;
    const getScrollers = () => [...frame.querySelectorAll(".gl-tape, .gl-canvas, .gl-string-box")];
    const offsets = getScrollers().map((element) => [element.scrollLeft, element.scrollTop]);
    const fragmentIds = data.frames[step][isAsking ? "question" : "html"];
    frame.innerHTML = fragmentIds.map((id) => data.fragments[id]).join("");
    frame.querySelector("details").open = isBiologyOpen;
    getScrollers().forEach((element, index) => element.scrollTo(...(offsets[index] ?? [0, 0])));
    const pageOffset = [scrollX, scrollY];
    for (const element of frame.querySelectorAll(".gl-follow")) {
      element.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    scrollTo(...pageOffset);
  },
});
