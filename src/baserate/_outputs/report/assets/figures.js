// What each chart shows. Its series are as in `_outputs/figures/charts.py`, and its `key` changes whenever they do.
// Its `points` and `cursor` are laid over them, and move without a redraw. A log axis has its range in powers of ten.
const Figures = (() => {
  const { styles } = DATA;
  const spaced = (from, to, steps) => Array.from({ length: steps + 1 }, (_, i) => from + ((to - from) * i) / steps);
  const undecidedOf = ({ setting }) => setting.undecided?.map(Exact.toFloat);

  /** A chart against prevalence. Its lines stay put while the slider moves, so only a cursor follows it. */
  function against(view, words, linesAt) {
    const log = view.state.axis === "log";
    const lowest = Math.min(-4, view.p > 0 ? Math.floor(Math.log10(view.p)) : 0);
    const near = spaced(-4, -2.1, 12).map((power) => 10 ** power);
    const grid = log
      ? [...spaced(lowest, -0.5, 80).map((power) => 10 ** power), ...spaced(0.33, 0.99, 33), 0.997, 1]
      : [0, ...near, ...spaced(0.01, 0.99, 98), ...near.map((p) => 1 - p).reverse(), 1];
    return {
      title: words.title,
      about: About.of(view, null),
      key: [{ ...view.state, prevalence: null }, log && lowest],
      get series() {
        const table = { ...view.table, cells: Measures.cellsOf((cell) => Exact.toFloat(view.table.cells[cell])) };
        table.source = table.prediction ?? table.source;
        return linesAt(grid, table);
      },
      x: { label: words.xLabel, log, range: log ? [lowest, 0] : [0, 1], percent: true },
      cursor: { x: view.p, name: say("now", view) },
    };
  }

  const hasBothClasses = (view) => !Number.isNaN(view.estimate("youden").value);

  /** One patient's probability after each result, against that before the test. */
  function after(view) {
    const { lines, said } = Cards.lead(view);
    const figure = against(view, { title: say("afterChart"), xLabel: say("beforeAxis") }, (grid) => [
      ...lines.map(({ name, at }, i) => {
        const found = grid.map(at);
        const band = lines.length < 4 &&
          found[0].method && [grid, ...["low", "high"].map((end) => found.map((each) => each[end]))];
        return { name, x: grid, y: found.map((each) => each.value), band, ...Plot.lookOf(i) };
      }),
      { name: say("unchanged"), x: grid, y: grid, colour: styles.grey, dash: "dot" },
    ]);
    const banded = lines.length < 4 && lines[0].at(0.5).method;
    return Object.assign(figure, {
      about: DATA.hasCutOff ? figure.about : [view.test.score],
      inPicture: said,
      y: { label: say("afterAxis"), range: [0, 1], percent: true },
      cursor: { x: view.p, name: say("thisPatient", view) },
      remarks: [banded && say(view.predicted ? "predictedBands" : "bands", DATA)],
    });
  }

  function cells(view) {
    if (!hasBothClasses(view)) return null;
    const { population } = view.state;
    const figure = against(view, DATA.charts.cells, (grid, table) => {
      const shares = grid.map((p) => Measures.reweight(table.cells, p, undecidedOf(view)));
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
    return Object.assign(figure, { y: { label: say("peopleAxis", { n: population }), range: [0, population] } });
  }

  function values(view) {
    if (!hasBothClasses(view)) return null;
    const banded = Boolean(view.table.source.limits);
    const [words, undecided] = [DATA.charts.values, undecidedOf(view)];
    const figure = against(view, words, (grid, table) =>
      Object.entries(styles.measures).map(([name, [shade, dash]]) => {
        const found = grid.map((share) => Measures.estimate(name, table, { source: "given", share, undecided }));
        const band = banded && [grid, found.map((each) => each.low), found.map((each) => each.high)];
        return { name: DATA.labels[name], x: grid, y: found.map((each) => each.value), colour: shade, dash, band };
      }),
    );
    return Object.assign(figure, {
      // On a log axis, or where some get no result, accuracy bends too.
      title: figure.x.log || undecided ? words.topic : words.title,
      y: { label: words.yLabel, range: [0, 1], percent: true },
      remarks: [banded && say(view.predicted ? "predictedBands" : "bands", DATA)],
    });
  }

  return { ...Curves, after, cells, values, reliability: Calibration.reliability, decision: Calibration.decision };
})();
