// The methods text of the view: the sentences that Python wrote for each part, of those parts that the page shows.
const Methods = (() => {
  const told = DATA.methods;
  const fillIn = (key, values) => worded(told.templates[key], values);
  const plain = (method) => method.replace(/_widened$/, "");
  const CITED = /⟦([a-z,]+)⟧/g;

  function data(view) {
    if (!view.table.isAdjusted) return view.test.methods.data ?? told.data;
    return [say("exactRates", { se: view.state.sensitivity, sp: view.state.specificity })];
  }

  /** Only the chosen score is shown in the other groups. */
  function inGroups(view) {
    if (view.groups.length < 2) return null;
    if (!view.table.byHand) return told.inGroups[State.SCORES.indexOf(view.test.score)];
    const key = view.groups.every(({ table }) => table) ? "appliedInGroups" : "appliedWhereHeld";
    return say(key, { cut_off: cutOffText(view) });
  }

  function cutOffs(view) {
    if (!DATA.hasCutOff) return [];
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
      inGroups(view),
      ...view.scores.map((result) => result.refusal),
      view.scores.some(({ table }) => table.isCorrected) && told.optimism,
    ];
  }

  function prevalence({ setting, p, people }) {
    if (Number.isNaN(people.total)) return [];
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

  /** The pairs of an interval's method and what it is of, for those that the page shows at its cut-off. */
  function usesAtCutOff(view) {
    const measures = Object.keys(DATA.measures).map((name) => [name, view.estimate(name)]);
    const found = [...measures, ...Object.entries(view.areas)].filter(([, each]) => hasLimits(each));
    const hasBands = view.test.bands && hasLimits(view.areas.roc_auc);
    return [
      ...found.map(([name, { method }]) => [method, DATA.labels[name]]),
      ...(hasBands ? [["dirichlet", say("curveBands")]] : []),
    ];
  }

  function estimates(view) {
    const inCards = Cards.shown(view).flatMap((card) => Cards.uses(card, view));
    const all = [
      ...inCards.filter(([method, what]) => what && plain(method) in told.intervals),
      ...(DATA.hasCutOff ? usesAtCutOff(view) : []),
    ];
    const uses = all.map(([method, what]) => [plain(method), what]);
    const others = DATA.hasCutOff ? view.scores.map((result) => result.estimate("sensitivity")) : [];
    const methods = [...all.map(([method]) => method), ...others.filter(hasLimits).map((each) => each.method)];
    const { assumptions, curves } = view.test.methods;
    return [
      uses.length > 0 && fillIn("intervals", { level: DATA.level, methods: byMethod(uses, told.intervals) }),
      uses.length === 0 && DATA.level && view.test.counted && say("noIntervals"),
      methods.some((method) => method !== plain(method)) && fillIn("widened"),
      uses.length > 0 && assumptions,
      view.scores.some(({ reliance, areas }) => reliance > 0 && areas.average_precision) && fillIn("extrapolated"),
      view.assumed && !view.test.sizes && say("assumedCurve"),
      DATA.hasCutOff && curves,
    ];
  }

  function differences(view) {
    const uses = Tables.contrastsOf(view).map(({ test, measure }) => [test, DATA.labels[measure]]);
    return uses.length ? [fillIn("paired", { tests: byMethod(uses, told.paired) }), view.group.contrasts.methods] : [];
  }

  const ofCards = (view) => Cards.shown(view).map((card) => card.methods);

  /** The paragraphs, and the references in the order in which they are cited. */
  function of(view) {
    const cited = [];
    const numbered = (whole, list) => {
      const papers = list.split(",");
      if (!papers.every((paper) => Object.hasOwn(told.papers, paper))) return whole;
      cited.push(...papers.filter((paper) => !cited.includes(paper)));
      return `[${papers.map((paper) => cited.indexOf(paper) + 1).sort((a, b) => a - b)}]`;
    };
    const parts = [cutOffs, prevalence, estimates, Calibration.methods, differences, ofCards].map((part) =>
      sentences(part(view)),
    );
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
