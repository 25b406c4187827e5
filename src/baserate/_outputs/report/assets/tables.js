// The tables. Each is described once, as records under the library's keys, for the page and for its CSV file.
const Tables = (() => {
  const { count, pvalue } = Numbers;
  const { labels } = DATA;
  const COMPARED = ["roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"];
  const moves = (name, { test }) => DATA.measures[name]?.moves ?? (test.moving ?? DATA.movingAreas).includes(name);
  const placed = (result, group) => ({
    prevalence: result.p,
    prevalence_source: result.setting.source,
    score: result.test.score,
    group: group.name,
  });

  function record(result, group, measure, found) {
    const { table } = result;
    const atCutOff = table && !(measure in result.areas);
    return {
      ...placed(result, group),
      measure,
      value: found?.value,
      low: found?.low,
      high: found?.high,
      confidence_level: found?.method && DATA.level,
      method: found?.method ?? (!atCutOff && result.assumed ? "binormal" : null),
      threshold: atCutOff && table.described ? { exact: table.threshold } : null,
      threshold_rule: atCutOff && table.described ? table.ruleKey : null,
      estimate: atCutOff && table.isCorrected && !table.isAdjusted ? "corrected" : "apparent",
    };
  }

  const lookUp = (result, name) => (name in DATA.measures ? result.estimate(name) : result.areas[name]);

  /** A value and its interval. One that the sample cannot support is marked. */
  function texts(result, name) {
    const found = lookUp(result, name);
    if (found === undefined) return ["", ""];
    if (!found) return [say("notComputed"), ""];
    const [value, range] = estimateParts(name, found);
    return [result.unresolved && name === "average_precision" ? `${value} *` : value, range];
  }

  function measureName(name, view) {
    if (!(name in view.areas)) return labels[name] ?? name;
    const text =
      name === "partial_auc" ? say("partial", { measure: labels[name], least: DATA.spanLeast }) : labels[name];
    return view.assumed ? say("assumedArea", { measure: text }) : text;
  }

  const doubts = (results) => (results.some((result) => result.unresolved) ? [say("doubtful")] : []);

  /** Buttons to where a result's areas have the intervals that they lack here. */
  function waysToIntervals(view, { test }) {
    const keys = Object.keys(test.stops).filter((key) => !test.withoutIntervals.includes(key));
    return View.waysTo(view, keys);
  }

  function measures(view, moving) {
    const names = [...Object.keys(DATA.measures), ...Object.keys(view.areas)].filter(
      (name) => moves(name, view) === moving,
    );
    const intervals = names.some((name) => lookUp(view, name)?.method);
    const corrected = names.filter((name) => view.apparent && name in DATA.measures);
    const observed = (name) => Measures.estimate(name, view.apparent, view.setting);
    const observedText = (name) =>
      corrected.includes(name) && name !== "prevalence" ? valueText(name, observed(name).value) : "";
    const observedRecord = (name) => record({ ...view, table: view.apparent }, view.group, name, observed(name));
    const shown = (cells) => cells.filter((cell) => cell !== null);
    return {
      headings: shown([
        labels.measure,
        labels.value,
        intervals ? say("interval", DATA) : null,
        corrected.length ? say("apparent") : null,
      ]),
      keys: names,
      rows: names.map((name) => {
        const [value, range] = texts(view, name);
        return shown([
          [measureName(name, view), DATA.meanings[name]],
          value,
          intervals ? range : null,
          corrected.length ? observedText(name) : null,
        ]);
      }),
      about: moving ? About.of(view) : About.of(view, say("anyPrevalence")),
      remarks: [
        moving && view.unresolved && `* ${view.unresolved}`,
        !moving && view.test.rough?.[0],
        moving && view.lacksAreas && say("offGrid"),
        moving && view.lacksIntervals && say("fewerInGroups"),
        view.assumed && say("notData"),
        view.predicted && say("meanRanges"),
        moving && view.estimate("ppv").method && !view.estimate("accuracy").method && say("fewerIntervals"),
      ],
      ways: [
        ...(moving && view.lacksAreas ? View.waysTo(view, Object.keys(view.test.stops)) : []),
        ...(moving && view.lacksIntervals ? waysToIntervals(view, view) : []),
      ],
      records: () => [
        ...corrected.map(observedRecord),
        ...names.map((name) => record(view, view.group, name, lookUp(view, name))),
      ],
    };
  }

  /** Scores or groups, one to a row. */
  function sideBySide(view, results, heading, nameOf, about) {
    if (results.length < 2) return null;
    const groupOf = (result) => result.group ?? view.group;
    const sizes = ({ sizes }) => (sizes[0] === null ? "" : sizes.map(count).join(" / "));
    const first = (result) => [nameOf(result), sizes(result.test)];
    const cutOff = ({ table }) => (!table ? say("notComputed") : table.described ? [table.described, table.rule] : "");
    const own = view.setting.source === "sample" && results.some((result) => result.p !== view.p);
    const compared = COMPARED.filter((name) => name in DATA.measures || results.some((result) => name in result.areas));
    const names = own ? ["prevalence", ...compared] : compared;
    const lacking = results.find((result) => result.lacksIntervals);
    return {
      about: [...about, own ? say("ownPrevalences") : About.prevalence(view)],
      headings: [
        [heading, `${labels.with_condition} / ${labels.without_condition}`],
        labels.threshold,
        ...names.map((name) => labels[name]),
      ],
      rows: results.map((result) => [first(result), cutOff(result), ...names.map((name) => texts(result, name))]),
      remarks: [
        ...(results.some((result) => result.test.areas.roc_auc.method) ? [say("beneath", DATA)] : []),
        lacking && say("fewerInGroups"),
        ...doubts(results),
      ],
      ways: lacking ? waysToIntervals(view, lacking) : [],
      records: () =>
        results.flatMap((result) =>
          compared.map((name) => record(result, groupOf(result), name, lookUp(result, name))),
        ),
    };
  }

  const isCost = ({ measure }) => measure === "expected_cost";

  function atPrevalence({ group: { contrasts }, setting, state }) {
    const times = state.population / DATA.population;
    const inPopulation = (cost) => ({
      ...cost,
      value: cost.value * times,
      low: cost.low * times,
      high: cost.high * times,
    });
    const all = contrasts ? [...contrasts.fixed, ...(contrasts.stops[setting.key] ?? [])] : [];
    return all.map((each) => (isCost(each) ? inPopulation(each) : each));
  }

  /** The differences that hold at the view's prevalence and thresholds. */
  function contrastsOf(view) {
    const shown = (score) => view.scores.find(({ test }) => test.score === score)?.table.threshold;
    return atPrevalence(view).filter(({ score, versus, thresholds }) =>
      thresholds.every((threshold, i) => sameThreshold(threshold, shown([score, versus][i]))),
    );
  }

  function differences(view) {
    if (!view.group.contrasts) return null;
    const all = contrastsOf(view);
    const tests = all.some((each) => each.pvalue_adjusted !== null) ? ["pvalue", "pvalue_adjusted"] : ["pvalue"];
    const moved = Object.keys(view.group.contrasts.stops);
    const doubtful = ({ measure, score, versus }) =>
      DATA.movingAreas.includes(measure) &&
      view.scores.some(({ test, unresolved }) => unresolved && [score, versus].includes(test.score));
    return {
      about: [About.group(view), About.prevalence(view)],
      headings: [
        labels.score,
        labels.measure,
        say("difference"),
        ...(DATA.level ? [say("interval", DATA)] : []),
        ...tests.map((key) => labels[key]),
      ],
      textColumns: 2,
      rows: all.map((each) => [
        say("minus", { a: each.score, b: each.versus }),
        doubtful(each) ? `${each.label} *` : each.label,
        ...estimateParts(each.measure, each, true).slice(0, DATA.level ? 2 : 1),
        ...tests.map((key) => pvalue(each[key])),
      ]),
      remarks: [
        moved.length > 0 &&
          !moved.includes(view.setting.key) &&
          say(view.group.contrasts.ofManyGroups ? "fewerDifferences" : "offGrid"),
        all.length < atPrevalence(view).length && say("otherThresholds"),
        all.some(isCost) && say("costsFor", { n: view.state.population }),
        all.some(doubtful) && say("doubtful"),
      ],
      ways: moved.length && !moved.includes(view.setting.key) ? View.waysTo(view, moved) : [],
      records: () =>
        all.map(({ label, test, thresholds: [own, other], ...each }) => ({
          ...placed(view, view.group),
          ...each,
          confidence_level: DATA.level,
          threshold: own && { exact: own },
          versus_threshold: other && { exact: other },
        })),
    };
  }

  function subgroups(view) {
    const alike = new Set(view.groups.map(({ table }) => table?.described)).size === 1;
    const about = alike ? [About.test(view)] : [view.test.score, say("ownEach")];
    return sideBySide(view, view.groups, labels.group, (result) => result.group.label, about);
  }

  // Other parts of the page add theirs. Each gives null where it has nothing to show.
  const described = {
    moving: (view) => measures(view, true),
    fixed: (view) => measures(view, false),
    scores: (view) => sideBySide(view, view.scores, labels.score, (result) => result.test.score, [About.group(view)]),
    differences,
    subgroups,
  };

  /** A pair of texts is a value with a smaller line beneath. */
  function parts({ headings, rows, keys, textColumns = 1 }) {
    const content = (cell) => (Array.isArray(cell) ? [cell[0], cell[1] && element("small", {}, cell[1])] : [cell]);
    const align = (i) => (i < textColumns ? "text" : null);
    const heading = (cell, i) => element("th", { scope: "col", class: align(i) }, ...content(cell));
    // A line may break between an estimate and its limits, and nowhere else in a number.
    const whole = (part) =>
      typeof part === "string" && part ? element("span", {}, ...part.split(/( )(?=\()/).map(unbroken)) : part;
    const unbroken = (text) => (text.trim() ? element("span", { class: "whole" }, text) : text);
    const cell = (each, i) =>
      element(
        i ? "td" : "th",
        { scope: i ? null : "row", class: align(i) },
        ...content(each).map(align(i) ? (part) => part : whole),
      );
    const row = (cells, i) => element("tr", { "data-measure": keys?.[i] }, ...cells.map(cell));
    return [element("thead", {}, element("tr", {}, ...headings.map(heading))), element("tbody", {}, ...rows.map(row))];
  }

  /** A card that has no numbers for the view says why, and has `ways` to the settings at which it has. */
  const withheld = (why, ways) => ({
    about: [],
    remarks: [why],
    ways,
    isWithheld: true,
    nodes: () => [],
    records: () => [],
  });

  function draw(name, view) {
    const table = described[name](view);
    card(name, table);
    // A table with a `key` is the same until that changes.
    if (!table || (table.key && table.key === byId(name).dataset.key)) return;
    byId(name).dataset.key = table.key ?? "";
    fill(name, table.nodes?.() ?? parts(table));
  }

  return {
    described,
    draw,
    parts,
    withheld,
    placed,
    record,
    contrastsOf,
    records: (name, view) => described[name](view).records(),
  };
})();
