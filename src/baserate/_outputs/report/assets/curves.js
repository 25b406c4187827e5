// The ROC and precision-recall charts, in the form that `figures.js` describes.
const Curves = (() => {
  const { styles } = DATA;
  const colour = (i) => Plot.lookOf(i).colour;
  /** Among several scores, the chosen one's line is the heaviest. */
  const lookOf = (view, i) => ({
    ...Plot.lookOf(i),
    weight: view.scores.length < 2 ? 1 : view.scores[i].test === view.test ? 1.4 : 0.7,
  });
  const pointName = (view) =>
    view.scores.length > 1 ? named(say("point"), cutOffText(view)) : view.test.studies ? view.test.name : say("point");
  const nameOf = (view, result) => (view.scores.length > 1 ? result.test.score : null);
  const share = (label) => ({ label, range: [0, 1], percent: true });
  const keyOf = ({ state }) => [state.group, state.score, state.sensitivity, state.specificity];
  // Below this precision, a curve would lie along the frame of a linear axis. Its first few cases do not count.
  const [WEAK, FIRST_CASES] = [0.15, 0.1];

  /** Each score's cut-off. With no band to show its error, the chosen one has bars. */
  function points(view, x, y) {
    const all = view.scores.map((result, i) => {
      const chosen = result.test === view.test;
      // A corrected point would lie off the sample's curve.
      const observed = result.outline && result.apparent;
      const onCurve = observed && ((name) => Measures.estimate(name, observed, result.setting));
      const [across, up] = [x, y].map(view.predicted ?? (onCurve || result.estimate));
      const barred = chosen && across.method && up.method && !view.test.bands;
      return {
        name: chosen ? pointName(view) : null,
        x: [across.value],
        y: [up.value],
        bars: barred && [across, up].map(({ low, high }) => [low, high]),
        colour: view.scores.length > 1 ? colour(i) : styles.black,
        ringed: chosen && view.scores.length > 1,
        dash: "points",
        small: !chosen,
      };
    });
    return all.sort((a, b) => b.small - a.small);
  }

  const remarks = (view, shown) => [
    view.assumed && say("notData"),
    !view.outline && !view.test.sizes && !view.test.bare && say("noCurve"),
    view.test.bands
      ? hasLimits(view.areas.roc_auc) && say(view.test.bands.asBars ? "bandsAsBars" : "bands", DATA)
      : shown.some((point) => point.bars) && say(view.predicted ? "predictedBars" : "bars", DATA),
  ];

  function roc(view) {
    const curves = view.scores.flatMap((result, i) => {
      if (!result.outline) return [];
      const { fpr, recall } = result.outline;
      const name = named(
        nameOf(view, result),
        `${DATA.labels.roc_auc} ${estimateText("roc_auc", result.areas.roc_auc)}`,
      );
      const band = result.test === view.test && view.test.bands?.roc;
      return {
        name,
        x: [0, ...fpr, 1],
        y: [0, ...recall, 1],
        ...lookOf(view, i),
        band,
        asBars: view.test.bands?.asBars,
      };
    });
    const chance = { name: say("chance"), x: [0, 1], y: [0, 1], colour: styles.grey, dash: "dot" };
    const [words, shown] = [DATA.charts.roc, points(view, "fpr", "sensitivity")];
    return {
      title: words.title,
      about: About.of(view, say("anyPrevalence"), About.scores(view)),
      meaning: curves.length ? "roc" : "rocPoint",
      key: keyOf(view),
      x: share(words.xLabel),
      y: share(words.yLabel),
      series: [...curves, ...(view.test.studies ?? []), chance],
      points: shown,
      remarks: [...remarks(view, shown), ...(view.test.rough ?? [])],
    };
  }

  function precisionName(view, result) {
    const { areas, unresolved } = result;
    const text = areas.average_precision
      ? `${DATA.labels.average_precision} ${estimateText("average_precision", areas.average_precision)}`
      : Numbers.percent(result.p);
    return named(nameOf(view, result), text + (unresolved ? "*" : ""));
  }

  function precisionBand({ test, setting, p }) {
    const band = test.bands?.pr[setting.source === "given" ? "given" : setting.key];
    if (!band || setting.source !== "given") return band;
    return [band[0], ...band.slice(1).map((side) => side.map(Measures.carried(p)))];
  }

  const line = ({ fpr, recall }, p) => ({
    x: recall,
    y: Array.from(recall, (r, i) => Measures.precision(r, fpr[i], p)),
  });

  /** Below the sample's prevalence, the precision of 1 above the highest negative is no measurement. */
  function precisionLines(test, outline, p, look) {
    const [{ x, y }, reliance] = [line(outline, p), View.reliance(test, p)];
    if (!reliance) return [{ ...look, x, y }];
    const first = outline.fpr.findIndex((fpr) => fpr > 0);
    const measured = { ...look, x: x.slice(first), y: y.slice(first) };
    if (!test.shelf) return [measured];
    const top = line(test.shelf, p);
    const guessed = { x: [...top.x, x[first]], y: [...top.y.map((each) => 1 - reliance * (1 - each)), y[first]] };
    return [measured, { ...guessed, colour: look.colour, faint: look.faint, dash: "dot" }];
  }

  /** The same test in its study, or where there was none, in one that is half cases. */
  function ghost(view) {
    const own = view.test.sample && Exact.toFloat(view.test.sample);
    const p = own || 0.5;
    if (p === view.p || (DATA.ofClasses && !own)) return [];
    const name = named(nameOf(view, view), own ? say("studyCurve", { p }) : say("halfCurve"));
    const faint = { name, colour: colour(view.group.tests.indexOf(view.test)), faint: true };
    const decided = own ? View.amongDecided(view.test, View.settingOf(view.test, "sample")) : p;
    if (view.outline) return precisionLines(view.test, view.outline, decided, faint);
    const [recall, fpr] = ["sensitivity", "fpr"].map((rate) => view.estimate(rate).value);
    return [{ ...faint, ...line({ recall: [recall], fpr: [fpr] }, decided), dash: "points" }];
  }

  function pr(view) {
    const curves = view.scores.flatMap((result, i) => {
      if (!result.outline) return [];
      const band = result.test === view.test && precisionBand(view);
      const look = { name: precisionName(view, result), ...lookOf(view, i), band, asBars: view.test.bands?.asBars };
      return precisionLines(result.test, result.outline, result.decided ?? result.p, look);
    });
    const p = view.decided ?? view.p;
    const chance = { name: say("chanceLine", { p }), x: [0, 1], y: [p, p], colour: styles.grey, dash: "dot" };
    const [words, shown] = [DATA.charts.pr, points(view, "sensitivity", "ppv")];
    const heights = curves.length
      ? curves.flatMap(({ x, y }) => y.filter((_, i) => x[i] >= FIRST_CASES))
      : shown.map(({ y }) => y[0]);
    const weak = view.p > 0 && heights.every((height) => height < WEAK);
    const guessed = view.scores.some(({ test, reliance }) => reliance && test.shelf);
    const log = { log: true, range: [Math.floor(Math.log10(p) - 0.3), 0] };
    return {
      title: words.title,
      about: About.of(view, undefined, About.scores(view)),
      meaning: curves.length ? "pr" : "prPoint",
      key: [...keyOf(view), view.state.prevalence, weak, view.outline ? null : view.table.threshold],
      x: share(words.xLabel),
      y: { ...share(words.yLabel), ...(weak && log) },
      series: [...curves, ...ghost(view), chance],
      points: shown,
      remarks: [
        weak && say("logAxis"),
        guessed && say("guessed"),
        ...remarks(view, shown),
        view.lacksIntervals && say("fewerInGroups"),
      ],
      warning: view.scores.some((result) => result.unresolved) && say("doubtful"),
    };
  }

  return { roc, pr };
})();
