// The top of the page: the plain sentence and the headline numbers. And the notes.
const Summary = (() => {
  const HEADLINE = ["ppv", "npv", "sensitivity", "specificity", ...(DATA.budget ? ["positive_rate"] : [])];
  // An interval this wide is the answer, more than its estimate is. At 0 or 100%, a narrower one is already.
  const [WIDE, WIDE_AT_AN_END] = [0.5, 0.1];

  function lead(view) {
    const { people, state } = view;
    const context = [About.prevalence(view), About.group(view), About.test(view, true), ...view.test.captions];
    fill("context", [About.text(context)]);
    const values = { population: state.population, flagged: people.flagged, tp: people.tp };
    if (Number.isNaN(people.total)) return fill("sentence", [say("noSentence")]);
    const parts = DATA.text.sentence.split(/\{(\w+):\w+\}/);
    fill(
      "sentence",
      parts.map((part, i) => (i % 2 ? element("strong", { class: part }, Numbers.whole(values[part])) : worded(part))),
    );
  }

  const unbroken = (range) => range.replace("–", "\u2060–\u2060");
  const ends = (name, { low, high }) => ({ low: valueText(name, low), high: valueText(name, high) });

  /** The lines on how sure a number is. A new setting's comes first. */
  function doubts(name, view) {
    const found = view.estimate(name);
    const line = (kind, text) => element("div", { class: kind }, text);
    const range = estimateParts(name, found)[1].slice(1, -1).replace(/\d$/, "$&%");
    if (!range) return [];
    if (view.predicted) {
      const there = named(say("newSetting"), say("range", ends(name, view.predicted(name))));
      return [line("range", there), line("aside", named(say("ofMean", DATA), unbroken(range)))];
    }
    const interval = named(say("interval", DATA), unbroken(range));
    if (!(found.high - found.low > (found.value % 1 ? WIDE : WIDE_AT_AN_END))) return [line("range", interval)];
    return [line("range unsure", say("anywhere", ends(name, found))), line("aside", interval)];
  }

  function tile(name, view) {
    const [text, partial] = [say(`${name}Means`), view.setting.undecided && !DATA.measures[name].moves];
    const over = name === "positive_rate" && view.estimate(name).value > DATA.budget;
    const observed = view.apparent && valueText(name, Measures.value(name, view.apparent.cells, view.setting));
    return element(
      "div",
      { class: DATA.measures[name].moves ? "tile moves" : "tile", "data-measure": name },
      element("div", { class: "name" }, DATA.labels[name]),
      element("div", { class: "value" }, valueText(name, view.estimate(name).value)),
      element("div", { class: "meaning" }, partial ? say("ofDecided", { text }) : text),
      ...doubts(name, view),
      over && element("div", { class: "range unsure" }, say("overBudget", DATA)),
      observed && element("div", { class: "aside" }, named(say("apparent"), observed)),
    );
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
      Object.values(view.areas).includes(null) && say("offGrid"),
      table.byHand && say("byHandNote"),
      ...across(view, (result) => result.test.notes),
      ...ofTable.map((note) => (view.scores.length > 1 ? named(test.score, note) : note)),
      ...setting.notes,
      ...names.flatMap((name) => view.estimate(name).notes ?? []),
      ...undefinedNotes,
      ...across(view, (_, i) => view.group.calibration?.[setting.key]?.scores[i]?.notes ?? []),
      ...DATA.notes,
    ];
    const items = (texts) => [...new Set(texts)].filter(Boolean).map((text) => element("li", {}, text));
    fill("notes", items(all));
    byId("notes-section").hidden = !byId("notes").children.length;
    const own = [...(test.warnings ?? []), ...view.notes].map((note) => named(test.score, note));
    fill("warnings", items([...DATA.warnings, ...own]));
  }

  function show(view) {
    lead(view);
    fill(
      "tiles",
      HEADLINE.map((name) => tile(name, view)),
    );
    notes(view);
  }

  return { show };
})();
