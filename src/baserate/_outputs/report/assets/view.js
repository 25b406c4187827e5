// The tests, tables and areas that a state selects.
const View = (() => {
  const { toFloat } = Exact;
  const { DEFAULTS, cellsOf } = State;

  function settingOf(test, key) {
    const plain = { key, source: "given", notes: [], undecided: test.undecided };
    if (key === "sample") return { ...plain, source: test.sample ? "sample" : "given", share: test.sample ?? NaN };
    const stop = DATA.stops.find((each) => each.key === key);
    return { ...plain, ...(stop ?? { share: Exact.ofGiven(Number(key)) }) };
  }

  const ofMark = (mark) => ({ ...mark, source: mark, row: 0, cells: cellsOf(mark.cells), byHand: false });

  /** The test's table at the state's threshold. Null if the file does not hold its counts there. */
  function tableOf(test, state) {
    const threshold = state[State.of("threshold", test)];
    if (DATA.adjustable) {
      const table = ofMark(test.marks[0]);
      if (state.sensitivity === DEFAULTS.sensitivity && state.specificity === DEFAULTS.specificity) return table;
      const cells = Measures.rateCells(Exact.ofGiven(state.sensitivity), Exact.ofGiven(state.specificity));
      return { ...table, cells, described: null, isAdjusted: true };
    }
    const { cuts } = test;
    if (threshold === null || !cuts) return ofMark(test.marks[state[State.of("rule", test)]] ?? test.marks[0]);
    const row = Cuts.rowOf(cuts, threshold);
    if (row < 0) return null;
    const counts = cuts.cells.map((column) => column[row]);
    const byHand = {
      threshold,
      written: threshold,
      described: Cuts.described(cuts, threshold),
      rule: say("byHand"),
      ruleKey: "fixed",
      byHand: true,
      counts: test.counted && counts,
      notes: [],
    };
    const surveyed = test.surveyed.find((each) => each.threshold === cuts.thresholds[row]);
    if (surveyed) return { ...ofMark(surveyed), ...byHand };
    return { ...byHand, source: cuts, row, cells: cellsOf(counts.map(Exact.ofFloat)) };
  }

  /** Buttons to the nearest stops on either side, of those that have these keys. */
  function waysTo({ test, p }, keys) {
    const stops = keys.map((key) => ({ key, p: toFloat(settingOf(test, key).share) })).sort((a, b) => a.p - b.p);
    const around = [stops.findLast((stop) => stop.p <= p), stops.find((stop) => stop.p > p)];
    return around.filter(Boolean).map((stop) => [say("goTo", stop), { prevalence: stop.key }]);
  }

  /** Between two stops, a warning at either holds nearby, and it names its own prevalence. */
  function nearbyWarning(test, p) {
    const known = DATA.stops.filter((stop) => test.stops[stop.key]).map((stop) => [toFloat(stop.share), stop.key]);
    known.sort((a, b) => a[0] - b[0]);
    const around = [known.find(([share]) => share > p), known.findLast(([share]) => share < p)];
    return around.map((stop) => stop && test.stops[stop[1]].unresolved).find(Boolean) ?? null;
  }

  const amongDecided = (test, setting) => Measures.amongDecided(cellsOf(test.marks[0].cells), setting);

  /** The weight that precision gives to the extrapolated top of the curve, as in `_formulas/tail.py`. */
  function reliance({ observedOdds }, p) {
    const short = 1 - p / (1 - p) / observedOdds;
    return p > 0 && short > 1e-12 ? short : 0;
  }

  /** The curve and its areas. An area that was not computed at this prevalence is null. */
  function curveOf(test, table, setting) {
    const [p, there] = [toFloat(setting.share), test.stops?.[setting.key]];
    const none = { outline: null, areas: test.areas ?? {}, notes: there?.notes ?? [], refusal: there?.refusal };
    if (test.outline) {
      const decided = amongDecided(test, setting);
      return {
        ...none,
        outline: test.outline,
        areas: { ...test.areas, ...Object.fromEntries(test.moving.map((name) => [name, null])), ...there?.areas },
        lacksIntervals: test.withoutIntervals.includes(setting.key),
        unresolved: there ? there.unresolved : p > 0 && nearbyWarning(test, p),
        decided,
        reliance: reliance(test, decided),
        assumed: test.sizes[0] === null,
      };
    }
    // A group with one class has rows, but no curve.
    if (test.sizes || test.bare) return none;
    const rates = ["sensitivity", "specificity"].map((name) => Measures.value(name, table.cells, setting));
    const model = Binormal.through(...rates);
    if (!model) return none;
    const areas = { roc_auc: { value: model.rocArea }, average_precision: { value: model.averagePrecision(p) } };
    return { ...none, outline: model.outline, areas, assumed: true };
  }

  function resultOf(test, state) {
    const [setting, table, found] = [settingOf(test, state.prevalence), tableOf(test, state), {}];
    const estimate = (name) => (table ? (found[name] ??= Measures.estimate(name, table, setting)) : null);
    const apparent = table?.apparent && { ...table, cells: cellsOf(table.apparent), isCorrected: false };
    return { test, setting, p: toFloat(setting.share), table, apparent, estimate, ...curveOf(test, table, setting) };
  }

  /** A score's threshold applies in every group. Where the shown group lacks its counts, `unheld` has it. */
  function of(state) {
    const group = DATA.groups[state.group];
    const scores = group.tests.map((test) => {
      const [result, name] = [resultOf(test, state), State.of("threshold", test)];
      return result.table ? result : { ...resultOf(test, { ...state, [name]: null }), unheld: state[name] };
    });
    const main = scores[group.tests.indexOf(State.testOf(state))];
    // The other groups are at the cut-off that the controls show.
    const applied = main.unheld ? { ...state, [State.of("threshold", main.test)]: null } : state;
    const groups = (DATA.ofClasses ? [] : DATA.groups).map((each) => {
      const test = each.tests.find((other) => other.score === main.test.score);
      return test && { ...resultOf(test, applied), group: each };
    });
    const { table, setting } = main;
    return {
      ...main,
      state,
      group,
      scores,
      groups: groups.filter(Boolean),
      lacksAreas: Object.values(main.areas).includes(null),
      people: Measures.people(table.cells, setting, state.population),
      predicted:
        table.prediction && ((name) => Measures.estimate(name, { ...table, source: table.prediction }, setting)),
    };
  }

  return { settingOf, amongDecided, reliance, waysTo, resultOf, of };
})();
