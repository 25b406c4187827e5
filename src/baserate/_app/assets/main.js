// Asking the server. The file is held here and sent with each question, so that the server need keep nothing.
(() => {
  const on = (id, event, act) => byId(id).addEventListener(event, act);
  let file = null;
  let running = null;
  let reading = null;
  let downloading = Promise.resolve();
  // The question that the report on the page answers, and its answer.
  let shown = null;

  async function* linesOf(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", part; !(part = await reader.read()).done;) {
      const lines = part.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      yield* lines.map((line) => JSON.parse(line));
    }
  }

  function showProgress({ progress, share }) {
    if (byId("status").textContent !== progress) byId("status").textContent = progress;
    if (share == null) byId("progress").removeAttribute("value");
    else byId("progress").value = share;
  }

  /** The answer, or null once its problem is shown. A new question cancels the last. */
  async function ask({ content, ...question }, wanted, place) {
    running?.abort();
    const mine = (running = Object.assign(new AbortController(), { wanted }));
    Form.clearProblems();
    showProgress({ progress: Words.of("working") });
    byId("busy").hidden = false;
    let answer = { key: "gone" };
    try {
      const body = new Blob([JSON.stringify({ ...question, wanted }), "\n", content]);
      const response = await fetch(`answer${location.search}`, { method: "POST", body, signal: mine.signal });
      for await (const message of linesOf(response)) "progress" in message ? showProgress(message) : (answer = message);
    } catch {
      // The server has stopped, or the question was cancelled.
    }
    if (running === mine) [running, byId("busy").hidden] = [null, true];
    if (mine.signal.reason === "cancelled") answer = { key: wanted === "columns" ? "unread" : "cancelled" };
    else if (mine.signal.aborted) return null;
    if (!answer.problem && !answer.key) return answer;
    Form.showProblem(answer, place);
    return null;
  }

  function question() {
    const { name, content } = Form.command() === "evaluate" ? file : { name: "", content: "" };
    return { command: Form.command(), options: Form.options(), language: Words.language, name, content };
  }

  function complain(key) {
    Form.clearProblems();
    Form.showProblem({ key }, "file");
  }

  /** A report must not stay beside choices that it does not answer. */
  function withdraw() {
    [shown, byId("result").hidden] = [null, true];
    byId("report").removeAttribute("srcdoc");
  }

  function readColumns() {
    const { name, content } = file;
    const asked = { command: "evaluate", options: Form.readingOptions(), language: Words.language, name, content };
    return (reading = ask(asked, "columns", "file").then((found) => {
      if (found) Form.showColumns(name, found);
      else if (!running) Form.unread();
      return found;
    }));
  }

  async function take(files, isExample = false) {
    if (!files.length) return;
    byId("form").elements.command.value = "evaluate";
    withdraw();
    if (files.length > 1) return complain("oneFile");
    const [{ name, size }] = files;
    if (size > DATA.mostBytes) return complain("tooLarge");
    try {
      // A copy in memory, which saving the file again cannot change between the report and a download.
      file = { name, content: await files[0].arrayBuffer() };
    } catch {
      return complain("unreadable");
    }
    Form.newFile();
    byId("credit").hidden = !isExample;
    if (await readColumns()) byId("label").focus();
  }

  async function run() {
    if (Form.command() === "evaluate" && !(await reading)) return file || complain("noFile");
    const asked = question();
    withdraw();
    const answer = await ask(asked, "report", "run");
    if (!answer) return;
    shown = { asked, answer };
    byId("result").hidden = false;
    byId("report").srcdoc = answer.report;
    byId("command").textContent = answer.command;
    byId("result-title").focus({ preventScroll: true });
    byId("result").scrollIntoView();
  }

  function save(name, content) {
    const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async function download(wanted) {
    if (wanted === "report") return save(shown.answer.name, shown.answer.report);
    // A second question would cancel the first, so downloads take turns.
    const { asked } = shown;
    const answer = await (downloading = downloading.then(
      () => asked === shown?.asked && ask(asked, wanted, "download"),
    ));
    if (answer)
      save(
        answer.name,
        Uint8Array.from(atob(answer.content), (character) => character.charCodeAt(0)),
      );
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(shown.answer.command);
      Words.put(byId("copy"), "copied");
    } catch {
      getSelection().selectAllChildren(byId("command"));
      Words.put(byId("copy"), "selected");
    }
    setTimeout(() => Words.put(byId("copy"), "copy"), 3000);
  }

  async function speak(language) {
    const answered = shown || running || all(".problem:not(:empty):not([data-say], #file-problem)").length > 0;
    const ofFile = Form.command() === "evaluate";
    Words.language = language;
    Words.show();
    withdraw();
    if (ofFile && !(file && (await readColumns()))) return;
    if (answered) run();
  }

  on("form", "submit", (event) => {
    event.preventDefault();
    if (!byId("reading").contains(document.activeElement)) run();
  });
  on("form", "input", ({ target }) => {
    if (target.id === "file") return;
    if (running?.wanted !== "columns") running?.abort();
    withdraw();
  });
  on("reading", "change", ({ target }) => {
    // The last sheet's choices must not be run on this one.
    if (target.id === "sheet") Form.unread();
    readColumns();
  });
  on("file", "change", async ({ target }) => {
    await take([...target.files]);
    // So that choosing the same file again, once it is corrected, reads it again.
    target.value = "";
  });
  on("example", "click", async () => {
    const response = await fetch(`example${location.search}`).catch(() => null);
    return response?.ok ? take([new File([await response.blob()], DATA.example)], true) : complain("gone");
  });
  on("save-example", "click", () => save(file.name, file.content));
  on("cancel", "click", () => running?.abort("cancelled"));
  on("copy", "click", copy);
  addEventListener(
    "keydown",
    ({ key, isComposing }) => key === "Escape" && !isComposing && running?.abort("cancelled"),
  );
  addEventListener("click", ({ target }) => {
    const { download: wanted, language } = target.closest("button")?.dataset ?? {};
    if (wanted) download(wanted);
    if (language && language !== Words.language) speak(language);
  });
  // A file that misses the box must not replace the page.
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop") take([...event.dataTransfer.files]);
    });
  }
  Words.show();
  Form.arrange();
})();
