// The population in whole people: as a matrix, a tree and dots. And the study's own counts.
(() => {
  const { whole, count } = Numbers;
  const { CELLS } = Measures;
  const { labels } = DATA;

  /** Long numbers get smaller type, so that none breaks. */
  const figure = (text) => element("b", { style: `--letters: ${Math.max(text.length, 5)}` }, text);

  function matrix(people, written, marked) {
    const heading = (scope, text) => element("th", { scope }, text);
    const cell = (name) => {
      const caption = DATA.cellNames[name] && element("small", {}, DATA.cellNames[name]);
      const attributes = { class: caption ? `cell ${name}` : "margin", [marked]: name };
      return element("td", attributes, figure(written(people[name])), caption);
    };
    const row = (text, ...names) => element("tr", {}, heading("row", text), ...names.map(cell));
    const columns = ["with_condition", "without_condition", "total"].map((key) => heading("col", labels[key]));
    return [
      element("thead", {}, element("tr", {}, element("td"), ...columns)),
      element(
        "tbody",
        {},
        row(say("testPositive"), "tp", "fp", "flagged"),
        row(say("testNegative"), "fn", "tn", "cleared"),
        "undecided" in people && row(say("indeterminate"), "illUndecided", "wellUndecided", "undecided"),
        row(labels.total, "positive", "negative", "total"),
      ),
    ];
  }

  function tree(people) {
    const node = (name, text, ...branches) =>
      element(
        "li",
        {},
        element("div", { class: `node ${name}` }, figure(whole(people[name])), element("small", {}, text)),
        branches.length > 0 && element("ul", {}, ...branches),
      );
    const leaf = (name) => node(name, DATA.cellNames[name]);
    const caption = (text, rest) => (rest in people ? say("withUndecided", { text, n: whole(people[rest]) }) : text);
    const ill = node("positive", caption(labels.with_condition, "illUndecided"), leaf("fn"), leaf("tp"));
    const well = node("negative", caption(labels.without_condition, "wellUndecided"), leaf("fp"), leaf("tn"));
    const part = (name) => element("i", { class: name, style: `flex-grow: ${people[name] / people.flagged}` });
    const bar = element("div", { class: "bar" }, ...["tp", "fp"].filter((name) => people[name] > 0).map(part));
    const flagged = [bar, element("b", {}, whole(people.flagged)), " ", element("small", {}, say("testPositive"))];
    return [
      element("ul", { class: "tree" }, node("total", people.total < 2 ? labels.total : say("tested"), ill, well)),
      element("div", { class: "flagged" }, ...flagged),
    ];
  }

  /** What the two results mean for one of them. */
  function patient(view) {
    const [positive, cleared] = ["ppv", "npv"].map(view.predicted ?? view.estimate);
    if (Number.isNaN(positive.value + cleared.value)) return null;
    const negative = { ...cleared, value: 1 - cleared.value, low: 1 - cleared.high, high: 1 - cleared.low };
    const after = { positive: estimateText("ppv", positive), negative: estimateText("ppv", negative) };
    return sentences([
      say("before", { p: Numbers.percent(view.p) }),
      say("after", after),
      view.predicted && say("predictedRanges"),
    ]);
  }

  /** Each cell is a run of dots in reading order: a strip of its pattern for each row that it reaches. */
  function dots(view) {
    const [across, down] = view.p < 0.005 ? [125, 80] : [40, 25];
    const total = across * down;
    const kinds = "undecided" in view.people ? [...CELLS, "undecided"] : CELLS;
    const dotsOf = (cell) => [cell, Math.round((view.people[cell] / view.state.population) * total)];
    const shown = Object.fromEntries(kinds.map(dotsOf));
    const largest = kinds.reduce((a, b) => (shown[b] > shown[a] ? b : a));
    shown[largest] += total - kinds.reduce((sum, cell) => sum + shown[cell], 0);
    let at = 0;
    const run = (cell) => {
      let d = "";
      for (const end = at + shown[cell]; at < end;) {
        const length = Math.min(end - at, across - (at % across));
        d += `M${at % across} ${Math.floor(at / across)}h${length}v1h${-length}z`;
        at += length;
      }
      const tile = { id: `dot-${cell}`, class: cell, width: 1, height: 1, patternUnits: "userSpaceOnUse" };
      const dot = drawing("pattern", tile, drawing("circle", { cx: 0.5, cy: 0.5, r: 0.42 }));
      return [dot, drawing("path", { d, fill: `url(#dot-${cell})` })];
    };
    const runs = kinds.flatMap(run);
    const key = kinds.map((cell) =>
      element(
        "li",
        { class: cell },
        element("i", { class: "points" }),
        named(DATA.cellNames[cell] ?? say("indeterminate"), count(shown[cell])),
      ),
    );
    const array = { class: "array", role: "img", "aria-labelledby": "icons-key", viewBox: `0 0 ${across} ${down}` };
    return {
      remarks: [sentences([say("dots", { n: total }), CELLS.some((c) => view.people[c] && !shown[c]) && say("noDot")])],
      nodes: () => [drawing("svg", array, ...runs), element("ul", { class: "legend", id: "icons-key" }, ...key)],
    };
  }

  const records = (view, prefix, cells) => () =>
    CELLS.map((cell) => Tables.record(view, view.group, prefix + cell, { value: cells[cell] }));

  /** With one class there is no population at another prevalence. */
  const ofPeople = (describe) => (view) =>
    Number.isNaN(view.people.total) ? null : { about: About.of(view), ...describe(view) };

  Object.assign(Tables.described, {
    matrix: ofPeople((view) => ({
      remarks: [say("rounded")],
      nodes: () => matrix(view.people, whole, "data-cell"),
      records: records(view, "expected_", view.people),
    })),
    study(view) {
      // One class against the rest is already reweighted to the mix.
      if (!view.table.counts || DATA.ofClasses) return null;
      const cells = Measures.tabulated(State.cellsOf(view.table.counts), view.setting.undecided?.map(Exact.toFloat));
      const table = { ...view.table, isCorrected: false };
      const own = { ...view, table, p: cells.positive / cells.total, setting: { source: "sample" } };
      return {
        about: [
          ...About.of(view, view.test.counted),
          view.test.sample && named(labels.prevalence, Numbers.percent(own.p)),
        ],
        nodes: () => matrix(cells, count, "data-count"),
        records: records(own, "", cells),
      };
    },
    tree: ofPeople((view) => ({ remarks: [patient(view)], nodes: () => tree(view.people) })),
    icons: ofPeople(dots),
  });
})();
