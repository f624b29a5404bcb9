// The controls of a stepping page. The page's own script follows this one and calls `start`.

const PLAY_INTERVAL_MS = 900;
const getElement = (id) => document.getElementById(id);
const data = JSON.parse(getElement("data").textContent);

// `page` has countSteps(), getQuestion(step) -> {answer, hint} or undefined, and show(step, isAsking).
function start(page, initialStep = 0) {
  let step = initialStep;
  let isQuiz = false;
  let timer = null;
  const answeredSteps = new Set();
  const getOpenQuestion = () => isQuiz && !answeredSteps.has(step) && page.getQuestion(step);

  function refresh(feedback = "") {
    const total = page.countSteps();
    if (step === total || isQuiz) timer = clearInterval(timer);
    page.show(step, Boolean(getOpenQuestion()));
    Object.assign(getElement("seek"), { max: total, value: step });
    getElement("progress").textContent = `Step ${step}${isQuiz ? "" : ` of ${total}`}`;
    getElement("feedback").textContent = feedback;
    getElement("play").textContent = timer ? "Pause" : "Play";
    getElement("play").disabled = isQuiz;
    getElement("quiz").ariaPressed = isQuiz;
    getElement("back").classList.toggle("gl-idle", step === 0);
    getElement("next").classList.toggle("gl-idle", step === total || Boolean(getOpenQuestion()));
  }
  function seek(target) {
    step = Math.max(0, Math.min(target, page.countSteps()));
    refresh();
  }
  function submitAnswer(answer) {
    const question = getOpenQuestion();
    if (!question) return;
    const isCorrect = answer.trim() === String(question.answer);
    if (isCorrect) answeredSteps.add(step);
    refresh(isCorrect ? "Right." : `No. ${question.hint}`);
  }
  function restart() {
    answeredSteps.clear();
    seek(isQuiz ? 0 : Infinity);
  }
  const actions = {
    back: () => seek(step - 1),
    next: () => getOpenQuestion() || seek(step + 1),
    play() {
      if (step === page.countSteps()) step = 0;
      timer = timer ? clearInterval(timer) : setInterval(actions.next, PLAY_INTERVAL_MS);
      refresh();
    },
    quiz() {
      isQuiz = !isQuiz;
      answeredSteps.clear();
      seek(isQuiz && step === page.countSteps() ? 0 : step);
    },
  };
  const keys = {
    ArrowLeft: actions.back,
    ArrowRight: actions.next,
    Home: () => seek(0),
    End: () => seek(Infinity),
  };

  for (const [id, action] of Object.entries(actions)) getElement(id).onclick = action;
  getElement("seek").oninput = ({ target }) => seek(Number(target.value));
  document.onclick = ({ target }) => {
    const { answer, step: stepIndex } = target.closest("[data-answer], [data-step]")?.dataset ?? {};
    if (answer) submitAnswer(answer);
    if (stepIndex) seek(Number(stepIndex) + 1);
  };
  document.onchange = ({ target }) => {
    if (target.matches("select")) restart();
  };
  document.onkeydown = (event) => {
    if (event.target.matches("[data-typed]")) {
      if (event.key === "Enter") submitAnswer(event.target.value);
    } else if (event.key in keys && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      keys[event.key]();
    }
  };
  seek(step);
}
