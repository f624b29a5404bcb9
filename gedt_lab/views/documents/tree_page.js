
const fields = [...document.querySelectorAll(".gl-what-if select")];

// Look up the selected options in each split's branch table, from the root down.
function tracePath() {
  const path = [];
  for (let index = 0; index !== undefined; ) {
    const node = data[index];
    const row = (node.fields ?? []).reduce(
      (offset, field) => offset * fields[field].length + fields[field].selectedIndex,
      0,
    );
    const branch = node.branches?.[row] ?? -1;
    path.push({ index, node, branch });
    index = node.children?.[branch];
  }
  return path;
}

start(
  {
    countSteps: () => tracePath().length,
    getQuestion(step) {
      const { node, branch } = tracePath()[step - 1] ?? {};
      return branch >= 0 && { answer: branch, hint: node.hint };
    },
    show(step, isAsking) {
      const path = tracePath();
      const { node, branch, index } = path[step - 1] ?? {};
      let html = '<div class="gl-said">Choose the values, then start at the root.</div>';
      if (node) html = isAsking ? node.question : (node.steps?.[branch] ?? node.result);
      getElement("frame").innerHTML = html;
      const selectors = path
        .slice(0, isAsking || !step ? Math.max(step, 1) : step + 1)
        .map((entry) => `g[data-node="${entry.index}"], g.e${entry.index}`);
      if (step === path.length) selectors.push(`tr[data-node="${index}"]`);
      for (const element of document.querySelectorAll(".gl-on")) element.classList.remove("gl-on");
      for (const element of document.querySelectorAll(selectors.join())) element.classList.add("gl-on");
    },
  },
  Infinity,
);
