// The state of the controls, which lives in the address, and the tests, tables and areas that it selects.
const View = (() => {
  const { toFloat } = Exact;
  const firstTest = DATA.groups[0].tests[0];
  const fromList = (list) => Measures.cellsOf((_, i) => list[i]);
  const givenRate = (name) => (DATA.adjustable ? Measures.value(name, fromList(firstTest.marks[0].cells), null) : null);

  // A threshold of null means the analysis's own cut-off, and `rule` says which if it has several.
  const DEFAULTS = Object.freeze({
    prevalence: DATA.start,
    threshold: null,
    rule: 0,
    sensitivity: givenRate("sensitivity"),
    specificity: givenRate("specificity"),
    population: DATA.population,
    score: 0,
    group: 0,
    axis: "linear",
  });

  const stopAt = (p) => DATA.stops.find((stop) => stop.source === "given" && toFloat(stop.share) === p);
  const keyFor = (p) => stopAt(p)?.key ?? String(p);
  const testOf = (state) => DATA.groups[state.group].tests[state.score];

  /** Whatever cannot be read keeps its default. */
  function fromAddress(hash) {
    const given = new URLSearchParams(hash.replace(/^#/, ""));
    const state = { ...DEFAULTS };
    const take = (name, isValid) => {
      const value = Numbers.readNumber(given.get(name) ?? "");
      if (isValid(value)) state[name] = value;
    };
    const within = (list) => (i) => Number.isInteger(i) && i >= 0 && i < list.length;
    const isShare = (x) => x >= 0 && x <= 1;
    take("group", within(DATA.groups));
    take("score", within(DATA.groups[state.group].tests));
    take("rule", within(testOf(state).marks));
    take("population", (n) => n > 0 && Number.isFinite(n));
    if (DATA.adjustable) for (const rate of ["sensitivity", "specificity"]) take(rate, isShare);
    const prevalence = given.get("prevalence") ?? "";
    if (prevalence === "sample" ? testOf(state).sample : DATA.stops.some((stop) => stop.key === prevalence)) {
      state.prevalence = prevalence;
    } else if (isShare(Numbers.readNumber(prevalence))) state.prevalence = keyFor(Numbers.readNumber(prevalence));
    if (testOf(state).cuts?.thresholds.includes(given.get("threshold"))) state.threshold = given.get("threshold");
    if (given.get("axis") === "log") state.axis = "log";
    return state;
  }

  function toAddress(state) {
    return String(new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name])));
  }

  function settingOf(test, key) {
    if (key === "sample")
      return { key, source: test.sample ? "sample" : "given", share: test.sample ?? NaN, notes: [] };
    const stop = DATA.stops.find((each) => each.key === key);
    return stop ?? { key, source: "given", share: Exact.ofGiven(Number(key)), notes: [] };
  }

  const ofMark = (mark) => ({ ...mark, source: mark, row: 0, cells: fromList(mark.cells), byHand: false });

  /** The test's table at a threshold, or at its own cut-off. Null if that threshold was not counted for it. */
  function tableOf(test, state, threshold) {
    if (DATA.adjustable) {
      const table = ofMark(test.marks[0]);
      if (state.sensitivity === DEFAULTS.sensitivity && state.specificity === DEFAULTS.specificity) return table;
      const cells = Measures.rateCells(Exact.ofGiven(state.sensitivity), Exact.ofGiven(state.specificity));
      return { ...table, cells, described: null, isAdjusted: true };
    }
    if (threshold === null) return ofMark(test.marks[state.rule] ?? test.marks[0]);
    const mark = test.marks.find((each) => each.threshold === threshold);
    if (mark) return ofMark(mark);
    const { cuts } = test;
    const row = cuts.thresholds.indexOf(threshold);
    if (row < 0) return null;
    const byHand = { threshold, rule: say("byHand"), ruleKey: "fixed", byHand: true, notes: [] };
    const surveyed = test.surveyed.find((each) => each.threshold === threshold);
    if (surveyed) return { ...ofMark(surveyed), ...byHand };
    const cells = fromList(cuts.cells.map((column) => Exact.ofFloat(column[row])));
    return { ...byHand, source: cuts, row, cells, described: cuts.censored[threshold] ?? `${cuts.sign} ${threshold}` };
  }

  /** Between two stops, a warning at either holds nearby, and it names its own prevalence. */
  function nearbyWarning(test, p) {
    const known = DATA.stops.filter((stop) => test.stops[stop.key]).map((stop) => [toFloat(stop.share), stop.key]);
    known.sort((a, b) => a[0] - b[0]);
    const around = [known.find(([share]) => share > p), known.findLast(([share]) => share < p)];
    return around.map((stop) => stop && test.stops[stop[1]].unresolved).find(Boolean) ?? null;
  }

  /** The curve and its areas. An area that was not computed at this prevalence is null. */
  function curveOf(test, table, setting) {
    const p = toFloat(setting.share);
    if (test.outline) {
      const there = test.stops[setting.key];
      const moving = there?.areas ?? Object.fromEntries(DATA.movingAreas.map((name) => [name, null]));
      const unresolved = there ? there.unresolved : nearbyWarning(test, p);
      const assumed = test.sizes[0] === null;
      return {
        outline: test.outline,
        areas: { ...test.areas, ...moving },
        unresolved,
        correctedAreas: there?.corrected ?? {},
        assumed,
        notes: there?.notes ?? [],
      };
    }
    // A group with one class has rows, but no curve.
    if (test.sizes) return { outline: null, areas: test.areas, correctedAreas: {}, notes: [] };
    const model = Binormal.through(
      ...["sensitivity", "specificity"].map((n) => Measures.value(n, table.cells, setting)),
    );
    if (!model) return { outline: null, areas: {}, correctedAreas: {}, notes: [] };
    const areas = { roc_auc: { value: model.rocArea }, average_precision: { value: model.averagePrecision(p) } };
    return { outline: model.outline, areas, correctedAreas: {}, assumed: true, notes: [] };
  }

  function resultOf(test, state, threshold) {
    const setting = settingOf(test, state.prevalence);
    const table = tableOf(test, state, threshold);
    const found = {};
    const estimate = (name) => (table ? (found[name] ??= Measures.estimate(name, table, setting)) : null);
    return { test, setting, p: toFloat(setting.share), table, estimate, ...curveOf(test, table, setting) };
  }

  /** The threshold belongs to the chosen score. It applies in every group; other scores keep their own cut-offs. */
  function of(state) {
    const group = DATA.groups[state.group];
    const scores = group.tests.map((test, i) => resultOf(test, state, i === state.score ? state.threshold : null));
    const main = scores[state.score];
    const groups = DATA.groups.map((each) => {
      const test = each.tests.find((other) => other.score === main.test.score);
      return test && { group: each, ...resultOf(test, state, state.threshold) };
    });
    const people = Measures.people(main.table.cells, main.setting, state.population);
    const corrected = main.table.corrected && fromList(main.table.corrected);
    return { ...main, state, group, scores, groups: groups.filter(Boolean), people, corrected };
  }

  return { DEFAULTS, fromAddress, toAddress, keyFor, testOf, settingOf, of };
})();
