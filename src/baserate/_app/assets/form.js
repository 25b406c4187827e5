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
  const UNFIT = ["empty", "nested", "dates"];
  let columns = null;
  // The columns that the controls were last filled with.
  let listed = null;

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
      encoding: !byId("sheet").length,
      separator: !byId("sheet").length,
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
    // A budget is met by the upper limit, and any other goal by the lower.
    const unfit = byId("bound").querySelector(rule === "at-positive-rate" ? "[value=lower]" : "[value=upper]");
    for (const each of byId("bound").options) each.hidden = each.disabled = each === unfit;
    if (unfit.selected) byId("bound").value = "";
    for (const each of byId("score").children) each.hidden = each.dataset.of === byId("label").value;
    const chosen = new Set(markers().map((marker) => marker.dataset.of));
    for (const each of byId("thresholds").children) each.hidden = rule !== "threshold" || !chosen.has(each.dataset.of);
  }

  /** The outcome's values. Of two, one is the condition; of more, each needs a class. */
  function showValues(kept = {}) {
    const { values = [], positive, isMany } = columns.find(({ name }) => name === byId("label").value) ?? {};
    for (const flag of ["positive", "negative", "competing"]) {
      const type = flag === "positive" && values.length === 2 ? "radio" : "checkbox";
      const chosen = kept[flag] ?? (flag === "positive" ? [positive] : []);
      const text = (shown, n) => `${shown} (${n.toLocaleString("en")})`;
      byId(flag).replaceChildren(
        ...values.map(([value, shown, n]) => tick(type, flag, value, text(shown, n), chosen.includes(value))),
      );
    }
    if (isMany) byId("positive").append(Words.put(element("p", { className: "help" }), "manyValues"));
    byId("negative").dataset.wanted = values.length > 2 || kept.negative?.length ? "yes" : "";
  }

  function about(name, made, key) {
    Object.assign(made.dataset, { of: name }, key && { named: key });
    return made;
  }

  /** A marker in numbers has a direction. One in words has an order, which for two words is a choice of one. */
  function marker({ name, shown, kind, values, inWords }, chosen) {
    const [lower, higher] = ["lower-is-positive", "higher-is-positive"].map((flag) => said(flag, `${flag}.label`));
    // Saying so outright matters only once an error has asked for it.
    higher.hidden = true;
    const direction = about(
      name,
      element("select", { className: "direction" }, said("", "usual"), lower, higher),
      "direction",
    );
    const orders = values.map(([value, text], i) => option(`${values.at(i - 1)[0]},${value}`, text));
    const isPair = inWords && kind === "two";
    const order = isPair
      ? about(name, element("select", { className: "order" }, said("", "whichResult"), ...orders), "order.label")
      : ["text", "mixed"].includes(kind) &&
        about(name, element("input", { type: "text", className: "order" }), "grades");
    const box = tick("checkbox", "score", name, shown, chosen);
    return about(name, element("div", { className: "marker" }, box, order, !isPair && direction));
  }

  function threshold({ name, shown }) {
    return about(name, element("label", {}, shown, element("input", { type: "text" })));
  }

  /** Show a file's columns. If they are those that were shown before, the choices stay; otherwise they are guessed. */
  function showColumns(name, found) {
    const kept = Object.fromEntries(["positive", "negative", "competing"].map((flag) => [flag, ticked(flag)]));
    const [table, guess] = [
      JSON.stringify(found.columns.map(({ name, kind, values }) => [name, kind, values])),
      found.guess ?? {},
    ];
    const isSame = table === listed;
    [columns, listed] = [found.columns, table];
    byId("size").textContent = `${name}: ${found.size}`;
    byId("file-notes").replaceChildren(...found.notes.map((note) => element("p", {}, note)));
    const row = ({ shown, described }) =>
      element("tr", {}, element("th", { scope: "row" }, shown), ...described.map((text) => element("td", {}, text)));
    byId("columns").replaceChildren(...columns.map(row));
    byId("sheet").replaceChildren(...found.sheets.map((sheet) => option(sheet, sheet)));
    byId("sheet").value = found.sheet;
    if (!isSame) {
      Words.put(byId("guess"), found.guess ? "guessed" : "unguessed");
      for (const menu of all("select[data-kind^=column]")) {
        menu.replaceChildren(said("", "none"), ...columns.map((each) => option(each.name, each.shown)));
        menu.value = guess[menu.id] ?? "";
      }
      const fit = columns.filter(({ kind }) => !UNFIT.includes(kind));
      byId("score").replaceChildren(...fit.map((column) => marker(column, column.name === guess.score)));
      byId("thresholds").replaceChildren(...fit.map(threshold));
      // A guess that changes the answer must not be out of sight.
      byId(guess.frequency ? "outcome" : "gaps").append(byId("frequency-field"));
    }
    showValues(isSame ? kept : {});
    Words.show();
    arrange();
    const first = markers()[0];
    if (first && !isSame) byId("score").scrollTop = first.offsetTop - byId("score").offsetTop;
  }

  /** Forget all that was said of the last study. The prevalence is not about the study. */
  function newFile() {
    const prevalences = ["prevalence", "prevalence-counts"].map((id) => [id, byId(id).value]);
    form.reset();
    for (const [id, value] of prevalences) byId(id).value = value;
    [columns, listed] = [null, null];
    form.classList.add("given");
    byId("sheet").replaceChildren();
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
    return (dataset.kind === "list" ? value.split(/[;；、]|,\s/).map((each) => each.trim()) : [value]).filter((each) =>
      each.trim(),
    );
  }

  function ofMarkers() {
    return markers().flatMap((each) => {
      const [direction, order] = [".direction", ".order"].map((kind) => each.querySelector(kind)?.value.trim());
      const name = each.dataset.of;
      return [direction && [direction, name], order && ["order", `${name}=${order.replace(/[;；]/g, ",")}`]];
    });
  }

  /** A rule with no number is sent empty, to be refused. */
  function ofRule() {
    const rule = byId("rule").value;
    if (rule !== "threshold") return rule ? [[rule, byId("goal").value]] : [];
    const filled = all("#thresholds input").filter((box) => inUse(box) && box.value.trim());
    return filled.length ? filled.map((box) => [rule, `${box.parentElement.dataset.of}=${box.value}`]) : [[rule, ""]];
  }

  const pairsOf = (controls) => controls.flatMap((control) => valuesOf(control).map((value) => [control.name, value]));
  const readingOptions = () => pairsOf(all("#reading .field:not([hidden]) [name]"));

  /** Pairs of a flag and a value. */
  function options() {
    const plain = pairsOf(all("[name]:not([name=command])", form).filter(inUse));
    const has = (flag) => plain.some(([name]) => name.startsWith(flag));
    const ofFile = command() === "evaluate";
    // Two rates, and a case-control study, have no prevalence of their own.
    const needed = [
      ...(ofFile ? ["label", "positive", "score"] : []),
      ...(command() === "sweep" || has("case-control") ? ["prevalence"] : []),
    ];
    const lacking = needed.filter((flag) => !has(flag)).map((flag) => [flag, ""]);
    return [...plain, ...(ofFile ? [...ofMarkers().filter(Boolean), ...ofRule()] : []), ...lacking];
  }

  function clearProblems() {
    for (const each of all(".problem")) {
      each.textContent = "";
      delete each.dataset.say;
    }
    for (const each of all("[aria-invalid]")) each.removeAttribute("aria-invalid");
  }

  /** Show an error beside its choice, or else beside the button that led to it. */
  function showProblem({ problem, key, beside }, otherwise) {
    if (["label", "positive", "negative"].includes(beside)) byId("negative").dataset.wanted = "yes";
    arrange();
    const place = beside && inUse(byId(`${beside}-field`)) ? beside : otherwise;
    const [field, target] = [byId(`${place}-field`), byId(`${place}-problem`)];
    if (key) Words.put(target, key);
    else target.textContent = problem;
    // The way out may be a choice that is hidden, or folded away.
    for (const each of all("[value=higher-is-positive]"))
      each.hidden &&= !target.textContent.includes(each.textContent);
    for (const folded of all("details")) {
      const named = all("label, legend", folded).some(({ textContent }) => target.textContent.includes(textContent));
      folded.open ||= folded.contains(field) || named;
    }
    const controls = all("input, select, button", field).filter((each) => each.checkVisibility());
    const control =
      controls.find((each) => each.type === "text") ?? controls.find((each) => each.checked) ?? controls[0];
    if (place === beside) control?.setAttribute("aria-invalid", true);
    control?.focus({ preventScroll: true });
    target.scrollIntoView({ block: "center" });
  }

  form.addEventListener("change", ({ target }) => {
    if (target.id === "label") showValues();
    arrange();
  });

  return { command, options, readingOptions, arrange, newFile, unread, showColumns, clearProblems, showProblem };
})();
