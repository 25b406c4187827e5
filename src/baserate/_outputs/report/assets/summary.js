// The top of the page: its job's answer and the headline numbers. And the notes.
const Summary = (() => {
  const HEADLINE = ["ppv", "npv", "sensitivity", "specificity", ...(DATA.budget ? ["positive_rate"] : [])];
  // An interval this wide is the answer, more than its estimate is. At 0 or 100%, a narrower one is already.
  const [WIDE, WIDE_AT_AN_END] = [0.5, 0.1];

  /** What the cut-off does in the population, with its numbers in bold. */
  function frequencies({ people, state: { population } }) {
    if (Number.isNaN(people.total)) return [say("noSentence")];
    const per = population < 2 ? population : 1;
    const values = { population, flagged: people.flagged / per, tp: people.tp / per };
    const parts = DATA.text[population < 2 ? "inShares" : "sentence"].split(/(\{\w+:\w+\})/);
    const bold = (field) => element("strong", { class: field.match(/\w+/)[0] }, worded(field, values));
    return parts.map((part, i) => (i % 2 ? bold(part) : worded(part, values)));
  }

  const line = (kind, text) => element("div", { class: kind }, text);
  const unbroken = (range) => range.replace("–", "\u2060–\u2060");

  /** The lines on how sure a number is. A new setting's comes first. */
  function doubts({ style, difference, found, predicted }) {
    const alone = (value) => styledParts(style, { value })[0];
    const ends = ({ low, high }) => ({ low: alone(low), high: alone(high) });
    const isShare = style === "percent" && !difference;
    const limits = styledParts(style, found, difference)[1].slice(1, -1);
    const range = unbroken(isShare ? limits.replace(/\d$/, "$&%") : limits);
    if (!range) return [];
    if (predicted)
      return [
        line("range", named(say("newSetting"), say("range", ends(predicted)))),
        line("aside", named(say("ofMean", DATA), range)),
      ];
    if (isPrediction(found)) return [line("range", named(say("newSetting"), say("range", ends(found))))];
    const interval = named(say("interval", DATA), range);
    if (!(isShare && found.high - found.low > (found.value % 1 ? WIDE : WIDE_AT_AN_END)))
      return [line("range", interval)];
    return [line("range unsure", say("anywhere", ends(found))), line("aside", interval)];
  }

  function tile(described) {
    const { name, measure, moves, style, difference, found, meaning, alarm, asides = [] } = described;
    return element(
      "div",
      { class: moves ? "tile moves" : "tile", "data-measure": measure },
      line("name", name),
      line("value", styledParts(style, { value: found.value }, difference)[0]),
      line("meaning", meaning),
      ...doubts(described),
      alarm && line("range unsure", alarm),
      ...asides.filter(Boolean).map((text) => line("aside", text)),
    );
  }

  function ofMeasure(measure, view) {
    const [text, { moves }] = [say(`${measure}Means`), DATA.measures[measure]];
    const observed = view.apparent && valueText(measure, Measures.value(measure, view.apparent.cells, view.setting));
    return {
      name: DATA.labels[measure],
      measure,
      moves,
      style: DATA.styleOf[measure],
      found: view.estimate(measure),
      predicted: view.predicted?.(measure),
      meaning: view.setting.undecided && !moves ? say("ofDecided", { text }) : text,
      alarm: measure === "positive_rate" && view.estimate(measure).value > DATA.budget && say("overBudget", DATA),
      asides: [observed && named(say("apparent"), observed)],
    };
  }

  const ofCutOff = (view) => ({
    answer: frequencies(view),
    context: [
      About.prevalence(view),
      About.group(view),
      !view.test.studies && About.test(view, true),
      ...view.test.captions,
    ],
    tiles: HEADLINE.map((measure) => ofMeasure(measure, view)),
  });

  /** Every score's notes of one kind. One that they all share is pinned to none. */
  function across(view, notesOf) {
    const each = view.scores.map((result, i) => notesOf(result, i).filter(Boolean));
    const shared = (note) => each.every((notes) => notes.includes(note));
    return each.flatMap((notes, i) =>
      notes.map((note) => (shared(note) ? note : named(view.scores[i].test.score, note))),
    );
  }

  function notesOnTheCutOff(view) {
    const { table, setting, test } = view;
    const names = Object.keys(DATA.measures);
    const undefinedNotes = names
      .filter((name) => Number.isNaN(Measures.value(name, table.cells, setting)))
      .map((name) => [DATA.labels[name], DATA.empty[Measures.emptyMargin(name, table.cells, setting)]])
      .filter(([, reason]) => reason)
      .map(([measure, reason]) => say("undefined", { measure, reason }));
    const ofTable = table.notes.filter((note) => !test.notes.includes(note));
    return [
      ...across(view, (result) => [result.unresolved, ...result.notes]),
      view.lacksAreas && say("offGrid"),
      view.scores.some((result) => result.table.byHand) && say("byHandNote"),
      ...across(view, (result) => result.test.notes),
      ...ofTable.map((note) => (view.scores.length > 1 ? named(test.score, note) : note)),
      ...names.flatMap((name) => view.estimate(name).notes ?? []),
      ...undefinedNotes,
      ...across(view, (_, i) => view.group.calibration?.stops[setting.key]?.scores[i]?.notes ?? []),
    ];
  }

  /** Whether a note on the whole analysis is true of the view. */
  function applies({ only, score }, { setting, scores }) {
    if (only === "measured") return setting.source === "measured";
    return !(only && scores.some(({ test, table }) => table.byHand && [null, test.score].includes(score)));
  }

  function notes(view) {
    const general = DATA.notes.filter((note) => applies(note, view)).map((note) => note.text);
    const items = (texts) => [...new Set(texts)].filter(Boolean).map((text) => element("li", {}, text));
    fill("notes", items([...(DATA.hasCutOff ? notesOnTheCutOff(view) : []), ...view.setting.notes, ...general]));
    byId("notes-section").hidden = !byId("notes").children.length;
    const own = [...(view.test.warnings ?? []), ...view.notes].map((note) => named(view.test.score, note));
    fill("warnings", items([...DATA.warnings, ...own]));
  }

  function put(prefix, { answer, context, tiles }) {
    fill(`${prefix}sentence`, answer);
    fill(`${prefix}context`, [About.text(context)]);
    fill(`${prefix}tiles`, tiles.map(tile));
  }

  /** A job's own lead takes the place of the usual parts that it has, and those move down the page. */
  function show(view) {
    const lead = Cards.lead(view) ?? Calibration.lead(view) ?? {};
    const usual = DATA.hasCutOff ? ofCutOff(view) : {};
    fill("title", [lead.question ?? say("title")]);
    put("", {
      answer: lead.answer ?? usual.answer,
      context: lead.context ?? usual.context,
      tiles: lead.tiles ?? usual.tiles,
    });
    fill("said", lead.said ? [lead.said] : []);
    buttons("lead-ways", lead.ways ?? []);
    if (DATA.hasCutOff) {
      byId("usual").hidden = !lead.answer;
      put(
        "usual-",
        lead.answer ? { ...usual, tiles: lead.tiles ? usual.tiles : [] } : { answer: [], context: [], tiles: [] },
      );
    }
    notes(view);
  }

  return { show };
})();
