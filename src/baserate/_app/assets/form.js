// The form: its words, a file's columns in its controls, and its choices as the command's options.
// Text only ever becomes text nodes, so names from the file cannot become markup.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const DATA = JSON.parse(byId("data").textContent);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const Words = {
  language: DATA.language ?? (navigator.language.startsWith("ja") ? "ja" : "en"),
  of: (key) => DATA.texts[key][Words.language],
  /** Give an element words that follow the language. */
  put(target, key) {
    target.dataset.say = key;
    target.textContent = Words.of(key);
    return target;
  },
  show() {
    document.documentElement.lang = Words.language;
    for (const each of all("[data-say]")) Words.put(each, each.dataset.say);
    for (const each of all("[data-named]")) each.ariaLabel = `${each.dataset.of}: ${Words.of(each.dataset.named)}`;
    for (const each of all("input[data-named]")) each.placeholder = Words.of(each.dataset.named);
    for (const each of all("[data-language]")) each.ariaPressed = each.lang === Words.language;
  },
};

const Form = (() => {
  const form = byId("form");
  const IN_WORDS = ["text", "two", "mixed"];
  const UNFIT = ["empty", "nested", "dates"];
  let columns = null;

  const command = () => form.elements.command.value;
  const ticked = (flag) => all(`[name=${flag}]:checked`).map((box) => box.value);
  const option = (value, text) => element("option", { value }, text);
  const said = (value, key) => Words.put(option(value), key);
  const tick = (type, name, value, text, checked) =>
    element("label", { className: "tick" }, element("input", { type, name, value, checked }), text);

  /** Show only the controls that apply. What is hidden is not sent. */
  function arrange() {
    const [ofFile, rule] = [command() === "evaluate", byId("rule").value];
    const has = { file: form.classList.contains("given"), columns: columns || !ofFile };
    for (const each of all("[data-for], [data-needs]")) {
      const { for: commands = command(), needs } = each.dataset;
      each.hidden = !commands.split(" ").includes(command()) || Boolean(needs && !has[needs]);
    }
    form.classList.toggle("loaded", Boolean(columns));
    const shown = {
      sheet: byId("sheet").length > 1,
      negative: byId("negative").dataset.wanted,
      "per-cluster": byId("cluster").value,
      "exact-groups": byId("by").value || byId("cluster").value,
      "time-end": byId("time").value,
      horizon: byId("time").value,
      censoring: byId("time").value,
      competing: byId("time").value && byId("competing").children.length > 2,
      goal: rule && rule !== "threshold",
      bound: rule.startsWith("at-"),
    };
    for (const [flag, applies] of Object.entries(shown)) byId(`${flag}-field`).hidden = !applies;
    for (const each of byId("score").children) each.hidden = each.dataset.of === byId("label").value;
    for (const each of byId("thresholds").children)
      each.hidden = rule !== "threshold" || !markers().some((marker) => marker.dataset.of === each.dataset.of);
  }

  /** The outcome's values. Of two, one is the condition; of more, each needs a class. */
  function showValues(kept = {}) {
    const { values = [], positive } = columns.find(({ name }) => name === byId("label").value) ?? {};
    for (const flag of ["positive", "negative", "competing"]) {
      const type = flag === "positive" && values.length === 2 ? "radio" : "checkbox";
      const chosen = kept[flag] ?? (flag === "positive" ? [positive] : []);
      const text = (shown, n) => `${shown} (${n.toLocaleString("en")})`;
      byId(flag).replaceChildren(
        ...values.map(([value, shown, n]) => tick(type, flag, value, text(shown, n), chosen.includes(value))),
      );
    }
    byId("negative").dataset.wanted = values.length > 2 || kept.negative?.length ? "yes" : "";
  }

  function about(name, made, key) {
    Object.assign(made.dataset, { of: name }, key && { named: key });
    return made;
  }

  function marker({ name, shown, kind }, chosen) {
    const directions = ["lower-is-positive", "higher-is-positive"].map((flag) => said(flag, `${flag}.label`));
    const direction = about(name, element("select", {}, said("", "usual"), ...directions), "direction");
    const grades = IN_WORDS.includes(kind) && about(name, element("input", { type: "text" }), "order.label");
    const box = tick("checkbox", "score", name, shown, chosen);
    return about(name, element("div", { className: "marker" }, box, direction, grades));
  }

  function threshold({ name, shown }) {
    return about(name, element("label", {}, shown, element("input", { type: "text" })));
  }

  /** Keep the controls of the columns that are still there, with what was entered in them. */
  function refill(id, wanted, make, keep) {
    const old = new Map(keep ? [...byId(id).children].map((each) => [each.dataset.of, each]) : []);
    byId(id).replaceChildren(...wanted.map((column) => old.get(column.name) ?? make(column)));
  }

  /** Show a file's columns. With `keep` it is the same file read again, whose choices stay where they still apply. */
  function showColumns(name, found, keep) {
    const kept = Object.fromEntries(["positive", "negative", "competing"].map((flag) => [flag, ticked(flag)]));
    const [outcome, guess] = [byId("label").value, found.guess ?? {}];
    columns = found.columns;
    byId("size").textContent = `${name}: ${found.size}`;
    byId("file-notes").replaceChildren(...found.notes.map((note) => element("p", {}, note)));
    const row = ({ shown, described }) =>
      element("tr", {}, element("th", { scope: "row" }, shown), ...described.map((text) => element("td", {}, text)));
    byId("columns").replaceChildren(...columns.map(row));
    byId("sheet").replaceChildren(...found.sheets.map((sheet) => option(sheet, sheet)));
    byId("sheet").value = found.sheet;
    Words.put(byId("guess"), found.guess ? "guessed" : "unguessed");
    for (const menu of all("select[data-kind^=column]")) {
      const stays = keep && (menu.value ? columns.some((each) => each.name === menu.value) : menu.id !== "label");
      const value = stays ? menu.value : (guess[menu.id] ?? "");
      menu.replaceChildren(said("", "none"), ...columns.map((each) => option(each.name, each.shown)));
      menu.value = value;
    }
    const fit = columns.filter(({ kind }) => !UNFIT.includes(kind));
    refill("score", fit, (column) => marker(column, column.name === guess.score), keep);
    refill("thresholds", fit, threshold, keep);
    showValues(keep && outcome === byId("label").value ? kept : {});
    // A guess that changes the answer must not be out of sight.
    if (byId("frequency").value) byId("more-choices").open = true;
    Words.show();
    arrange();
    const first = markers()[0];
    if (first && !keep) byId("score").scrollTop = first.offsetTop - byId("score").offsetTop;
  }

  /** Forget what was said of the last file. The prevalence and the rule are not about a file. */
  function newFile() {
    columns = null;
    form.classList.add("given");
    byId("sheet").replaceChildren();
    for (const id of ["encoding", "separator", "decimal", "missing-value", "indeterminate", "horizon", "unverified"])
      byId(id).value = "";
    arrange();
  }

  function unread() {
    columns = null;
    arrange();
  }

  const inUse = (control) => !control.closest("[hidden]");
  const markers = () => all(".marker:has(:checked[name=score])").filter((each) => !each.hidden);

  function valuesOf({ type, checked, value, dataset }) {
    if (["checkbox", "radio"].includes(type)) return checked ? [value] : [];
    return (dataset.kind === "list" ? value.split(/[;；]/) : [value]).filter((each) => each.trim());
  }

  function ofMarkers() {
    return markers().flatMap((each) => {
      const [name, direction, grades] = [each.dataset.of, ...all("select, [type=text]", each)];
      return [direction.value && [direction.value, name], grades?.value.trim() && ["order", `${name}=${grades.value}`]];
    });
  }

  /** A rule with no number is sent empty, to be refused. */
  function ofRule() {
    const rule = byId("rule").value;
    if (rule !== "threshold") return rule ? [[rule, byId("goal").value]] : [];
    const filled = all("#thresholds input").filter((box) => inUse(box) && box.value.trim());
    return filled.length ? filled.map((box) => [rule, `${box.parentElement.dataset.of}=${box.value}`]) : [[rule, ""]];
  }

  /** Pairs of a flag and a value. */
  function options(within = form) {
    const plain = all("[name]:not([name=command])", within)
      .filter(inUse)
      .flatMap((control) => valuesOf(control).map((value) => [control.name, value]));
    if (within !== form || command() !== "evaluate") return plain;
    const lacking = ["label", "positive", "score"].filter((flag) => !plain.some(([name]) => name === flag));
    return [...plain, ...ofMarkers().filter(Boolean), ...ofRule(), ...lacking.map((flag) => [flag, ""])];
  }

  function clearProblems() {
    for (const each of all(".problem")) {
      each.textContent = "";
      delete each.dataset.say;
    }
    for (const each of all("[aria-invalid]")) each.removeAttribute("aria-invalid");
  }

  /** Show an error beside its choice, or else beside the button that led to it. Return where it is. */
  function showProblem({ problem, key, beside }, otherwise) {
    if (["label", "positive", "negative"].includes(beside)) byId("negative").dataset.wanted = "yes";
    arrange();
    const place = beside && inUse(byId(`${beside}-field`)) ? beside : otherwise;
    const [field, target] = [byId(`${place}-field`), byId(`${place}-problem`)];
    if (key) Words.put(target, key);
    else target.textContent = problem;
    // The way out may be a choice that is folded away.
    for (const folded of all("details")) {
      const named = all("label, legend", folded).some(({ textContent }) => target.textContent.includes(textContent));
      folded.open ||= folded.contains(field) || named;
    }
    const controls = all("input, select, button", field).filter((each) => each.checkVisibility());
    const control = controls.find((each) => each.type === "text") ?? controls.find((each) => each.checked) ?? controls[0];
    if (place === beside) control?.setAttribute("aria-invalid", true);
    control?.focus({ preventScroll: true });
    target.scrollIntoView({ block: "center" });
  }

  form.addEventListener("change", ({ target }) => {
    if (target.id === "label") showValues();
    arrange();
  });

  return { command, options, arrange, newFile, unread, showColumns, clearProblems, showProblem };
})();
