// The top of the page: the plain sentence, the headline numbers, the matrix, the tree and the notes.
const Summary = (() => {
  const { count, whole } = Numbers;
  const HEADLINE = ["ppv", "npv", "sensitivity", "specificity"];
  const AT = { sample: "atSample", given: "atGiven", measured: "atMeasured" };

  function lead(view) {
    const { people, table, state } = view;
    const context = [say(AT[view.setting.source], { p: view.p })];
    if (DATA.groups.length > 1) context.push(view.group.label);
    if (view.test.clusters) context.push(view.test.clusters);
    if (table.described) context.push(say("cutOff", { cut_off: cutOffText(view), rule: table.rule }));
    fill(
      "context",
      context.map((text) => element("span", {}, text)),
    );
    const values = { population: state.population, flagged: people.flagged, tp: people.tp };
    if (Number.isNaN(people.total)) return fill("sentence", [say("noSentence")]);
    const parts = DATA.text.sentence.split(/\{(\w+):\w+\}/);
    fill(
      "sentence",
      parts.map((part, i) => (i % 2 ? element("strong", { class: part }, whole(values[part])) : worded(part))),
    );
  }

  function tile(name, view) {
    const [value, range] = estimateParts(name, view.estimate(name));
    const corrected = view.corrected && valueText(name, Measures.value(name, view.corrected, view.setting));
    return element(
      "div",
      { class: DATA.measures[name].moves ? "tile moves" : "tile", "data-measure": name },
      element("div", { class: "name" }, DATA.labels[name]),
      element("div", { class: "value" }, value),
      element("div", { class: "meaning" }, say(`${name}Means`)),
      range && element("div", { class: "aside" }, named(say("interval", DATA), range.slice(1, -1).replace(/\d$/, "$&%"))),
      corrected && element("div", { class: "aside" }, named(say("corrected"), corrected)),
    );
  }

  function matrix({ people }) {
    const heading = (scope, text) => element("th", { scope }, text);
    const cell = (name) => {
      const caption = DATA.cellNames[name] && element("small", {}, DATA.cellNames[name]);
      return element(
        "td",
        { class: caption ? `cell ${name}` : "margin", "data-cell": name },
        element("b", {}, count(people[name])),
        caption,
      );
    };
    const row = (text, ...names) => element("tr", {}, heading("row", text), ...names.map(cell));
    const columns = ["with_condition", "without_condition", "total"].map((key) => heading("col", DATA.labels[key]));
    fill("matrix", [
      element("thead", {}, element("tr", {}, element("td"), ...columns)),
      element(
        "tbody",
        {},
        row(say("testPositive"), "tp", "fp", "flagged"),
        row(say("testNegative"), "fn", "tn", "cleared"),
        row(DATA.labels.total, "positive", "negative", "total"),
      ),
    ]);
  }

  /** A tree rather than icons, because its numbers still read when one person in 10,000 has the condition. */
  function tree({ people }) {
    const node = (name, text, ...branches) =>
      element(
        "li",
        {},
        element("div", { class: `node ${name}` }, element("b", {}, count(people[name])), element("small", {}, text)),
        branches.length > 0 && element("ul", {}, ...branches),
      );
    const leaf = (name) => node(name, DATA.cellNames[name]);
    const ill = node("positive", DATA.labels.with_condition, leaf("fn"), leaf("tp"));
    const well = node("negative", DATA.labels.without_condition, leaf("fp"), leaf("tn"));
    fill("tree", [node("total", say("tested"), ill, well)]);
    const part = (name) => element("i", { class: name, style: `flex-grow: ${people[name] / people.flagged}` });
    const bar = element("div", { class: "bar" }, ...["tp", "fp"].filter((name) => people[name] > 0).map(part));
    fill("flagged", [bar, element("b", {}, count(people.flagged)), " ", element("small", {}, say("testPositive"))]);
  }

  /** Every score's notes of one kind. One that they all share is pinned to none. */
  function across(view, notesOf) {
    const each = view.scores.map((result, i) => notesOf(result, i).filter(Boolean));
    const shared = (note) => each.every((notes) => notes.includes(note));
    return each.flatMap((notes, i) =>
      notes.map((note) => (shared(note) ? note : named(view.scores[i].test.score, note))),
    );
  }

  function notes(view) {
    const { table, setting, test } = view;
    const names = Object.keys(DATA.measures);
    const undefinedNotes = names
      .filter((name) => Number.isNaN(Measures.value(name, table.cells, setting)))
      .map((name) => [DATA.labels[name], DATA.empty[Measures.emptyMargin(name, table.cells, setting)]])
      .filter(([, reason]) => reason)
      .map(([measure, reason]) => say("undefined", { measure, reason }));
    const grave = across(view, (result) => [result.unresolved, ...result.notes]);
    const ofTable = table.notes.filter((note) => !test.notes.includes(note));
    const all = [
      ...grave,
      view.areas.average_precision === null && say("offGrid"),
      table.byHand && say("byHandNote"),
      ...across(view, (result) => result.test.notes),
      ...ofTable.map((note) => (view.scores.length > 1 ? named(test.score, note) : note)),
      ...setting.notes,
      ...names.flatMap((name) => view.estimate(name).notes ?? []),
      ...undefinedNotes,
      ...across(view, (_, i) => view.group.calibration?.[setting.key]?.notes[i] ?? []),
      ...DATA.notes,
    ];
    const items = (texts) => [...new Set(texts)].filter(Boolean).map((text) => element("li", {}, text));
    fill("notes", items(all));
    byId("notes-section").hidden = !byId("notes").children.length;
    fill("warnings", items([...(test.warnings ?? []), view.unresolved, ...view.notes].map((note) => note && named(test.score, note))));
  }

  function show(view) {
    lead(view);
    fill(
      "tiles",
      HEADLINE.map((name) => tile(name, view)),
    );
    matrix(view);
    tree(view);
    notes(view);
  }

  return { show };
})();
