// The state of the controls, which lives in the address, or in a copy of the file that was saved with it.
const State = (() => {
  const SCORES = [...new Set(DATA.groups.flatMap((group) => group.tests.map((test) => test.score)))];
  const cellsOf = (list) => Measures.cellsOf((_, i) => list[i]);
  const firstCells = cellsOf(DATA.groups[0].tests[0].marks[0].cells);
  const givenRate = (name) => (DATA.adjustable ? Measures.value(name, firstCells, null) : null);

  // Each score has a threshold, where null means the analysis's own cut-off, and a rule, which says which if it has several.
  const DEFAULTS = Object.freeze({
    prevalence: DATA.groups[0].tests[0].start ?? DATA.start,
    sensitivity: givenRate("sensitivity"),
    specificity: givenRate("specificity"),
    population: DATA.population,
    score: 0,
    group: 0,
    axis: "linear",
    ...Object.fromEntries(SCORES.map((_, i) => [`threshold${i}`, null])),
    ...Object.fromEntries(SCORES.map((_, i) => [`rule${i}`, 0])),
  });

  const keyFor = (p) =>
    DATA.stops.find((stop) => stop.source === "given" && Exact.toFloat(stop.share) === p)?.key ?? String(p);
  /** The name of a score's threshold or rule. */
  const of = (name, test) => name + SCORES.indexOf(test.score);

  /** A group that lacks the chosen score shows its first. */
  function testOf(state) {
    const { tests } = DATA.groups[state.group];
    return tests.find((test) => test.score === SCORES[state.score]) ?? tests[0];
  }

  /** Whatever cannot be read keeps its default. */
  function fromAddress(hash) {
    const given = new URLSearchParams(hash.replace(/^#/, ""));
    const state = { ...DEFAULTS };
    const take = (name, isValid) => {
      const value = Typed.number(given.get(name) ?? "");
      if (isValid(value)) state[name] = value;
    };
    const within = (size) => (i) => Number.isInteger(i) && i >= 0 && i < size;
    const isShare = (x) => x >= 0 && x <= 1;
    take("group", within(DATA.groups.length));
    take("score", within(SCORES.length));
    take("population", (n) => n > 0 && Number.isFinite(n));
    if (DATA.adjustable) for (const rate of ["sensitivity", "specificity"]) take(rate, isShare);
    const prevalence = given.get("prevalence") ?? "";
    if (prevalence === "sample" ? testOf(state).sample : DATA.stops.some((stop) => stop.key === prevalence)) {
      state.prevalence = prevalence;
    } else if (isShare(Typed.number(prevalence))) state.prevalence = keyFor(Typed.number(prevalence));
    for (const test of DATA.groups[state.group].tests) {
      take(of("rule", test), within(test.marks.length));
      const threshold = given.get(of("threshold", test));
      if (threshold !== null && test.cuts && Cuts.rowOf(test.cuts, threshold) >= 0)
        state[of("threshold", test)] = threshold;
    }
    if (given.get("axis") === "log") state.axis = "log";
    return state;
  }

  const toAddress = (state) =>
    String(new URLSearchParams(Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name])));

  return { SCORES, DEFAULTS, cellsOf, keyFor, of, testOf, fromAddress, toAddress };
})();

// The cut-offs whose counts the file holds, in ascending order.
const Cuts = (() => {
  /** As scores of that type are compared with it. */
  const held = (cuts, value) => (cuts.precision === 4 ? Math.fround(value) : value);
  const valuesOf = (cuts) => (cuts.values ??= cuts.thresholds.map((text) => held(cuts, Typed.number(text))));

  /** The first row at or above a typed number, or the number of rows. */
  function above(cuts, text) {
    const value = held(cuts, Typed.number(text));
    const row = valuesOf(cuts).findIndex((each) => each >= value);
    return row < 0 ? cuts.thresholds.length : row;
  }

  /** The row with exactly the counts of this threshold, or -1. Matching the text first keeps large integers apart. */
  function rowOf(cuts, text) {
    const [named, value] = [cuts.thresholds.indexOf(text), held(cuts, Typed.number(text))];
    const comparable =
      cuts.precision === null ? Math.abs(value) < 2 ** 53 : cuts.precision >= 4 && !Number.isNaN(value);
    if (named >= 0 || cuts.graded || !comparable) return named;
    const row = above(cuts, text);
    return valuesOf(cuts)[row] === value ? row : (cuts.gaps[row] ?? -1);
  }

  const around = (cuts, text) => cuts.thresholds.slice(Math.max(above(cuts, text) - 1, 0), above(cuts, text) + 1);
  const described = (cuts, text) => cuts.worded[text] ?? `${cuts.sign} ${text}`;

  return { rowOf, around, described };
})();
