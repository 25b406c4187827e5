// The cards that Python laid out. Their numbers follow the controls, and a card that cannot is withheld.
const Cards = (() => {
  const ENDS = ["value", "low", "high"];
  const mapped = (found, change) => ({
    ...found,
    ...Object.fromEntries(ENDS.filter((end) => end in found).map((end) => [end, change(found[end], end)])),
  });
  const byBayes = (found, p) =>
    mapped(found, (x, end) => (end === "value" ? Measures.precision(x, 1 - x, p) : Measures.carried(p)(x)));

  // How a number of each form reaches the given prevalence p, as `_core/results/cards.py` lists them.
  const FORMS = {
    same: ([found]) => found,
    odds: ([half], p) => byBayes(half, p),
    inverse_odds: ([half], p) => byBayes(half, 1 - p),
    line([none, all], p) {
      const along = (_, end) => (1 - p) * (none[end] ?? none.value) + p * (all[end] ?? all.value);
      const found = mapped({ ...none, ...all }, along);
      return found.low === found.high ? { value: found.value } : found;
    },
    "/": (_, __, [top, bottom]) => ({ value: top.value / bottom.value }),
    "-": (_, __, [first, second]) => ({ value: first.value - second.value }),
  };

  function estimate(card, index, view) {
    const { form, anchors, parts, stops, perPerson } = card.numbers[index];
    const ofParts = parts.map((part) => estimate(card, part, view));
    const found = stops[view.setting.key] ?? FORMS[form](anchors, view.p, ofParts);
    // Dropping the last bits lets 1/16 round here as it does in the page's exact fractions.
    return mapped(found, (x) => Number((x * (perPerson ? view.state.population : 1)).toPrecision(14)));
  }

  const CONTROLS = {
    prevalence: ({ setting, p }) => (setting.source === "measured" ? setting.described : Numbers.percent(p)),
    population: ({ state }) => Numbers.count(state.population),
  };

  function piece(card, each, view) {
    if (typeof each === "string") return each;
    if (each.control) return CONTROLS[each.control](view);
    const [{ style, difference }, found] = [card.numbers[each.number], estimate(card, each.number, view)];
    const alone = (value) => (style === "count" ? Numbers.count(value) : styledParts(style, { value }, difference)[0]);
    if (each.which === "range")
      return found.method ? say("range", { low: alone(found.low), high: alone(found.high) }) : "";
    if (!found.method) return alone(found.value);
    const [value, limits] = styledParts(style, found, difference);
    return each.which ? value : `${value} ${limits}`.trim();
  }

  const text = (card, pieces, view) => pieces.map((each) => piece(card, each, view)).join("");

  function records(card, view) {
    const fields = ([key, cell]) => {
      if (cell?.number === undefined) return { [key]: cell };
      const { value, low, high, method } = estimate(card, cell.number, view);
      const start = key === "value" ? "" : `${key}_`;
      const limits = { [`${start}low`]: low, [`${start}high`]: high };
      if (cell.which) return cell.which === "value" ? { [key]: value } : limits;
      return { [key]: value, ...limits, confidence_level: method && DATA.level, method };
    };
    const place = moves(card) ? Tables.placed(view, view.group) : {};
    return card.rows.map((row) => Object.assign({}, place, ...card.keys.map((key, i) => fields([key, row[i]]))));
  }

  const moves = (card) => card.numbers.some(({ form }) => form !== "same");
  const resultOf = (view, score) => view.scores.find(({ test }) => test.score === score);

  function holdsAt({ score, threshold, mark, chosen }, view) {
    const { test, table } = resultOf(view, score) ?? {};
    return chosen ? table?.source === test?.marks[mark] : sameThreshold(table?.threshold, threshold);
  }

  /** The entries of the state that put a test at one of its marks. */
  const toMark = (test, mark) => [
    [State.of("threshold", test), null],
    [State.of("rule", test), mark],
  ];

  /** The changes that would bring the view to the analysis's own settings. */
  function toAsRun({ test, setting, state, scores }) {
    const asked = DATA.stops.filter((stop) => stop.asked).map((stop) => stop.key);
    const judged = test.start ? [test.start] : asked.length ? asked : ["sample"];
    const key = judged.includes(setting.key) ? setting.key : judged[0];
    // A cut-off may have been chosen for each prevalence.
    const moved = scores
      .map((each) => ({ ...each, mark: each.test.markAt[key] ?? 0 }))
      .filter((each) => each.table.source !== each.test.marks[each.mark])
      .flatMap((each) => toMark(each.test, each.mark));
    return {
      ...(key !== setting.key && { prevalence: key }),
      ...(!DATA.ofClasses && state.population !== DATA.population && { population: DATA.population }),
      ...Object.fromEntries(moved),
    };
  }

  const holds = (card, view) =>
    card.cutOffs.every((each) => holdsAt(each, view)) && !(card.asRun && Object.keys(toAsRun(view)).length);
  /** The cards with this key for the score and the group that are shown. */
  const about = (key, { test, group }) =>
    DATA.panels.filter(
      (card) =>
        card.key === key &&
        (!("score" in card) || card.score === test.score) &&
        (!("group" in card) || card.group === group.name),
    );
  const KEYS = [...new Set(DATA.panels.map((card) => card.key))];
  const shown = (view) => KEYS.flatMap((key) => about(key, view).find((card) => holds(card, view)) ?? []);

  function withheld(card, view) {
    const back = card.cutOffs.flatMap(({ score, mark }) => toMark({ score }, mark));
    const why = card.asRun
      ? say(DATA.ofClasses ? "onlyAtTheMix" : "onlyAsRun")
      : say("onlyAt", { what: card.cutOffs.map((each) => each.described) });
    return Tables.withheld(why, [[say("goBack"), card.asRun ? toAsRun(view) : Object.fromEntries(back)]]);
  }

  const captions = (card, view) => [
    ...card.about,
    "group" in card && About.group(view),
    moves(card) && About.prevalence(view),
  ];

  /** The pairs of an interval's method and its number's name, for the numbers that are shown with limits. */
  const uses = (card, view) =>
    card.bounded.flatMap((index) => {
      const found = estimate(card, index, view);
      return hasLimits(found) ? [[found.method, card.numbers[index].name]] : [];
    });

  function describe(card, view) {
    const block = ({ text: words, cells, names }) => {
      if (words) return element("p", {}, text(card, words, view));
      const [headings, ...rows] = cells.map((row) => row.map((cell) => text(card, cell, view)));
      const table = element("table", { class: "numbers" }, ...Tables.parts({ headings, rows, textColumns: names }));
      return element("div", { class: "scroll", tabindex: 0 }, table);
    };
    const lacking = card.bounded
      .map((index) => card.numbers[index])
      .filter(({ confined, stops }) => confined && !stops[view.setting.key] && Object.values(stops).some(hasLimits));
    const [{ prevalence, population }, method] = [view.state, uses(card, view)[0]?.[0]];
    return {
      name: card.key,
      about: captions(card, view),
      remarks: [
        !card.namesLevel && method && say(isPrediction({ method }) ? "predictedLimits" : "parentheses", DATA),
        lacking.length > 0 && say("fewerIntervals"),
      ],
      ways: lacking.length ? View.waysTo(view, Object.keys(lacking[0].stops)) : [],
      key: String([DATA.panels.indexOf(card), card.numbers.length ? [prevalence, population] : ""]),
      nodes: () => card.blocks.map(block),
      records: () => records(card, view),
    };
  }

  KEYS.forEach((key, i) => {
    Tables.described[`panel${i}`] = (view) => {
      const cards = about(key, view);
      const card = cards.find((each) => holds(each, view));
      return card ? describe(card, view) : cards.length ? withheld(cards[0], view) : null;
    };
  });

  const ofJob = (card, view) => [About.prevalence(view), About.group(view), ...card.about, ...view.test.captions];
  const ofPatient = (card, view) => [
    ...(DATA.hasCutOff ? [named(say("test"), About.test(view))] : card.about.map((score) => named(say("test"), score))),
    ...view.test.captions,
  ];

  /** The top of the page, if a card that is shown leads it. */
  function lead(view) {
    const card = shown(view).find((each) => each.lead);
    if (!card) return null;
    const { question, answer, said, tiles, lines } = card.lead;
    const bold = (each) => (typeof each === "string" ? each : element("strong", {}, piece(card, each, view)));
    const tile = ({ name, measure, number, meaning, asides }) => ({
      ...card.numbers[number],
      name: text(card, name, view),
      measure,
      moves: card.numbers[number].form !== "same",
      found: estimate(card, number, view),
      meaning: text(card, meaning, view),
      asides: asides.map((each) => text(card, each, view)),
    });
    const at = (number, p) => estimate(card, number, { ...view, p, setting: {} });
    return {
      question,
      answer: answer?.map(bold),
      context: answer && (lines.length ? ofPatient(card, view) : card.asRun ? [] : ofJob(card, view)),
      said: text(card, said, view),
      tiles: tiles?.map(tile),
      lines: lines.map(({ name, number }) => ({ name, at: (p) => at(number, p) })),
    };
  }

  return { shown, uses, lead };
})();
