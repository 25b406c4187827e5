// The methods text of the view: Python's sentences, chosen by what the page shows.
const Methods = (() => {
  const told = DATA.methods;
  const fillIn = (key, values) => worded(told.templates[key], values);
  const CITED = /⟦([a-z,]+)⟧/g;

  function data(view) {
    if (!view.table.isAdjusted) return view.test.data ?? told.data;
    return [say("exactRates", { se: view.state.sensitivity, sp: view.state.specificity })];
  }

  function cutOffs(view) {
    const rules = new Map();
    for (const result of view.scores.filter(({ table }) => table.described)) {
      const { byHand, rule, ruleKey } = result.table;
      const how = byHand ? say("fixedByHand") : ruleKey === "youden" ? `${rule} ⟦youden⟧` : rule;
      rules.set(how, [...(rules.get(how) ?? []), cutOffText(result)]);
    }
    const what = [view.scores.length > 1 && view.test.score, About.group(view)].filter(Boolean);
    return [
      what.length > 0 && say("shownFor", { what }),
      ...[...rules].map(([rule, cut_offs]) => fillIn("cutOffs", { rule, cut_offs })),
      view.groups.length > 1 && (view.table.byHand ? say("inEveryGroup") : told.inGroups),
      view.notes.length > 0 && told.refusals,
      view.table.isCorrected && told.optimism,
    ];
  }

  function prevalence({ setting, p }) {
    if (setting.source === "sample") return [fillIn("own", { p })];
    return [fillIn("asked", { prevalences: [setting.described ?? Numbers.percent(p)] }), fillIn("carryOver")];
  }

  /** From pairs of a method and what it was used for. */
  function byMethod(uses, names) {
    const methods = new Map();
    for (const [method, what] of uses) methods.set(method, new Set(methods.get(method)).add(what));
    return [...methods].map(([method, what]) =>
      fillIn("use", { method: names[method] ?? method, what: LISTS.and([...what]) }),
    );
  }

  function estimates(view) {
    const measures = Object.keys(DATA.measures).map((name) => [name, view.estimate(name)]);
    const found = [...measures, ...Object.entries(view.areas)].filter(([, each]) => each?.method);
    const uses = found.map(([name, { method }]) => [method.replace(/_widened$/, ""), DATA.labels[name]]);
    if (view.test.bands) uses.push(["dirichlet", say("curveBands")]);
    return [
      uses.length > 0 && fillIn("intervals", { level: DATA.level, methods: byMethod(uses, told.intervals) }),
      found.some(([, { method }]) => method.endsWith("_widened")) && fillIn("widened"),
      uses.length > 0 && told.assumptions,
      view.reliance > 0 && fillIn("extrapolated"),
      view.assumed && !view.test.sizes && say("assumedCurve"),
      told.curves,
      view.group.calibration && say("binsMethod", { p: Calibration.near(view).stop.p, paper: "⟦vickers⟧" }),
      ...DATA.panels.map((panel) => panel.methods),
    ];
  }

  function differences(view) {
    const uses = Tables.contrastsOf(view).map(({ test, measure }) => [test, DATA.labels[measure]]);
    return [uses.length > 0 && fillIn("paired", { tests: byMethod(uses, told.paired) }), told.differences];
  }

  /** The paragraphs, and the references in the order in which they are cited. */
  function of(view) {
    const cited = [];
    const numbered = (whole, list) => {
      const papers = list.split(",");
      if (!papers.every((paper) => Object.hasOwn(told.papers, paper))) return whole;
      cited.push(...papers.filter((paper) => !cited.includes(paper)));
      return `[${papers.map((paper) => cited.indexOf(paper) + 1).sort((a, b) => a - b)}]`;
    };
    const parts = [cutOffs, prevalence, estimates, differences].map((part) => sentences(part(view)));
    const texts = [...data(view), ...parts, told.software].filter(Boolean).map((text) => text.replace(CITED, numbered));
    return { texts, references: cited.map((paper, i) => `[${i + 1}] ${told.papers[paper]}`) };
  }

  function show(view) {
    const { texts, references } = of(view);
    fill("methods", [
      ...paragraphs(texts),
      element("div", { id: "references", class: "remarks", lang: "en" }, ...paragraphs(references)),
    ]);
  }

  /** Where the clipboard is forbidden, as in a notebook's frame, the text is left selected. */
  async function copy(view, button) {
    const { texts, references } = of(view);
    try {
      await navigator.clipboard.writeText([...texts, references.join("\n")].join("\n\n").trim());
      button.textContent = say("copied");
    } catch {
      getSelection().selectAllChildren(byId("methods"));
      button.textContent = say("selected");
    }
    setTimeout(() => (button.textContent = say("copy")), 3000);
  }

  return { show, copy };
})();
