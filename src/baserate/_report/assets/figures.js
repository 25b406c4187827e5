// What each chart shows, in the form of `plot/_charts.py`. A figure's `key` changes whenever its lines do.
// Its `points` and `cursor` are laid over the lines, so they move without a redraw.
const Figures = (() => {
  const { styles } = DATA;
  const colour = (i) => styles.series[i % styles.series.length];
  const spaced = (from, to, steps) => Array.from({ length: steps + 1 }, (_, i) => from + ((to - from) * i) / steps);
  const point = (x, y, shade, name) => ({ name, x: [x], y: [y], colour: shade, dash: "points" });
  const tableKey = ({ state }) => [
    state.group,
    state.score,
    state.threshold,
    state.rule,
    state.sensitivity,
    state.specificity,
  ];
  const curveKey = ({ state }) => [state.group, state.score, state.sensitivity, state.specificity];
  const nameOf = (view, result) => (view.scores.length > 1 ? result.test.score : null);
  const curveRemarks = (view) => [view.assumed && say("assumed"), !view.outline && !view.test.sizes && say("noCurve")].filter(Boolean);

  function operatingPoints(view, x, y) {
    return view.scores.map((result, i) => {
      const at = (name) => Measures.value(name, result.table.cells, result.setting);
      const chosen = i === view.state.score;
      return {
        ...point(at(x), at(y), chosen ? styles.black : colour(i), chosen ? say("point") : null),
        small: !chosen,
      };
    });
  }

  function roc(view) {
    const curves = view.scores.flatMap((result, i) => {
      if (!result.outline) return [];
      const name = named(nameOf(view, result), say("rocArea", { area: result.areas.roc_auc.value }));
      return { name, x: [0, ...result.outline.fpr, 1], y: [0, ...result.outline.recall, 1], colour: colour(i) };
    });
    const chance = { name: say("chance"), x: [0, 1], y: [0, 1], colour: styles.grey, dash: "dot" };
    return {
      ...DATA.charts.roc,
      key: curveKey(view),
      series: [...curves, chance],
      points: operatingPoints(view, "fpr", "sensitivity"),
      xAxis: "share",
      remarks: curveRemarks(view),
    };
  }

  function withDoubt(text, { unresolved, correctedAreas }) {
    const area = correctedAreas.average_precision;
    if (!unresolved) return text;
    return area === undefined ? `${text} *` : say("prCorrected", { text, area });
  }

  function pr(view) {
    const line = ({ fpr, recall }, p) => ({
      x: recall,
      y: Array.from(recall, (r, i) => Measures.precision(r, fpr[i], p)),
    });
    const curves = view.scores.flatMap((result, i) => {
      if (!result.outline) return [];
      const area = result.areas.average_precision;
      const text = area ? say("prArea", { p: result.p, area: area.value }) : Numbers.percent(result.p);
      const name = named(nameOf(view, result), withDoubt(text, result));
      return { name, ...line(result.outline, result.p), colour: colour(i) };
    });
    const own = view.test.sample && Exact.toFloat(view.test.sample);
    if (own && view.outline && view.setting.source !== "sample") {
      const name = named(nameOf(view, view), say("studyCurve", { p: own }));
      curves.push({ name, ...line(view.outline, own), colour: colour(view.state.score), faint: true });
    }
    const chance = { name: say("chanceLine", view), x: [0, 1], y: [view.p, view.p], colour: styles.grey, dash: "dot" };
    return {
      ...DATA.charts.pr,
      key: [...curveKey(view), view.state.prevalence],
      series: [...curves, chance],
      points: operatingPoints(view, "sensitivity", "ppv"),
      xAxis: "share",
      remarks: [...curveRemarks(view), ...(view.scores.some((result) => result.unresolved) ? [say("doubtful")] : [])],
    };
  }

  /** A chart against prevalence. Its lines stay put while the slider moves, so only a cursor follows it. */
  function against(view, linesAt) {
    const log = view.state.axis === "log";
    const lowest = Math.min(-4, view.p > 0 ? Math.floor(Math.log10(view.p)) : 0);
    const near = spaced(-4, -2.1, 12).map((power) => 10 ** power);
    const grid = log
      ? [...spaced(lowest, -0.5, 80).map((power) => 10 ** power), ...spaced(0.33, 0.99, 33), 0.997, 1]
      : [0, ...near, ...spaced(0.01, 0.99, 98), ...near.map((p) => 1 - p).reverse(), 1];
    return {
      key: [...tableKey(view), log && lowest, view.state.population],
      get series() {
        const table = { ...view.table, cells: Measures.cellsOf((cell) => Exact.toFloat(view.table.cells[cell])) };
        return linesAt(grid, table);
      },
      xAxis: log ? "log" : "prevalence",
      xRange: log ? [lowest, 0] : [0, 1],
      cursor: { x: view.p, name: say("now", view) },
    };
  }

  function cells(view) {
    const { population } = view.state;
    const figure = against(view, (grid, table) => {
      const shares = grid.map((p) => Measures.reweight(table.cells, p));
      return Object.entries(styles.cells).map(([cell, [shade, dash]]) => {
        return {
          name: DATA.cellNames[cell],
          x: grid,
          y: shares.map((each) => each[cell] * population),
          colour: shade,
          dash,
        };
      });
    });
    const yLabel = say("peopleAxis", { n: population });
    return Object.assign(figure, DATA.charts.cells, { yLabel, yRange: [0, population], remarks: [] });
  }

  function values(view) {
    const banded = Boolean(view.table.source.limits);
    const figure = against(view, (grid, table) =>
      Object.entries(styles.measures).map(([name, [shade, dash]]) => {
        const found = grid.map((share) => Measures.estimate(name, table, { source: "given", share }));
        const band = banded && [grid, found.map((each) => each.low), found.map((each) => each.high)];
        return { name: DATA.labels[name], x: grid, y: found.map((each) => each.value), colour: shade, dash, band };
      }),
    );
    // On a log axis, accuracy bends too.
    const title = DATA.charts.values[figure.xAxis === "log" ? "topic" : "title"];
    return Object.assign(figure, DATA.charts.values, { title, remarks: banded ? [say("bands", DATA)] : [] });
  }

  const supplied = (name) => (view) => {
    const figure = view.group.calibration?.[view.setting.key]?.[name];
    return figure && { ...figure, key: [view.state.group, view.state.prevalence] };
  };

  return { roc, pr, cells, values, reliability: supplied("reliability"), decision: supplied("decision") };
})();
