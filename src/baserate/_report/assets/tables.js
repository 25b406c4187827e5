// The tables. Each is described once, as records under the library's keys, for the page and for its CSV file.
const Tables = (() => {
  const { count, pvalue } = Numbers;
  const { labels } = DATA;
  const COMPARED = ["roc_auc", "average_precision", "sensitivity", "specificity", "ppv", "npv"];
  const moves = (name) => DATA.measures[name]?.moves ?? DATA.movingAreas.includes(name);
  const about = (result, group) => ({
    prevalence: result.p,
    prevalence_source: result.setting.source,
    score: result.test.score,
    group: group.name,
  });

  function record(result, group, measure, found) {
    const { table } = result;
    const atCutOff = table && !(measure in result.areas);
    return {
      ...about(result, group),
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

  const lookUp = (result, name) => (name in result.areas ? result.areas[name] : result.estimate(name));

  /** A value and its interval. One that the sample cannot support is marked. */
  function texts(result, name) {
    const found = lookUp(result, name);
    if (!found) return [say("notComputed"), ""];
    const [value, range] = estimateParts(name, found);
    return [result.unresolved && DATA.movingAreas.includes(name) ? `${value} *` : value, range];
  }

  function measureName(name, view) {
    if (!(name in view.areas)) return labels[name] ?? name;
    const text =
      name === "partial_auc" ? say("partial", { measure: labels[name], least: DATA.spanLeast }) : labels[name];
    return view.assumed ? say("assumedArea", { measure: text }) : text;
  }

  const doubts = (results) => (results.some((result) => result.unresolved) ? [say("doubtful")] : []);

  function measures(view, moving) {
    const names = [...Object.keys(DATA.measures), ...Object.keys(view.areas)].filter((name) => moves(name) === moving);
    const intervals = names.some((name) => lookUp(view, name)?.method);
    const corrected = (name) =>
      name in view.areas
        ? view.correctedAreas[name]
        : view.corrected && Measures.value(name, view.corrected, view.setting);
    const correctable = names.filter((name) => typeof corrected(name) === "number");
    const correctedText = (name) =>
      correctable.includes(name) && name !== "prevalence" ? valueText(name, corrected(name)) : "";
    const correctedRecord = (name) => ({
      ...record(view, view.group, name, { value: corrected(name) }),
      estimate: "corrected",
    });
    const shown = (cells) => cells.filter((cell) => cell !== null);
    return {
      headings: shown([
        labels.measure,
        labels.value,
        intervals ? say("interval", DATA) : null,
        correctable.length ? say("corrected") : null,
      ]),
      keys: names,
      rows: names.map((name) => {
        const [value, range] = texts(view, name);
        return shown([
          measureName(name, view),
          value,
          intervals ? range : null,
          correctable.length ? correctedText(name) : null,
        ]);
      }),
      remarks: moving ? doubts([view]) : [],
      records: () => [
        ...names.map((name) => record(view, view.group, name, lookUp(view, name))),
        ...correctable.map(correctedRecord),
      ],
    };
  }

  /** Scores or groups, one to a row. */
  function sideBySide(view, results, heading, nameOf) {
    if (results.length < 2) return null;
    const groupOf = (result) => result.group ?? view.group;
    const sizes = ({ sizes }) => (sizes[0] === null ? "" : sizes.map(count).join(" / "));
    const first = (result) => [nameOf(result), sizes(result.test)];
    const cutOff = ({ table }) => (table ? [table.described, table.rule] : say("notComputed"));
    const own = view.setting.source === "sample" && results.some((result) => result.p !== view.p);
    const names = own ? ["prevalence", ...COMPARED] : COMPARED;
    return {
      headings: [
        [heading, `${labels.with_condition} / ${labels.without_condition}`],
        labels.threshold,
        ...names.map((name) => labels[name]),
      ],
      rows: results.map((result) => [first(result), cutOff(result), ...names.map((name) => texts(result, name))]),
      remarks: [
        ...(results.some((result) => result.test.areas.roc_auc.method) ? [say("beneath", DATA)] : []),
        ...doubts(results),
      ],
      records: () =>
        results.flatMap((result) =>
          COMPARED.map((name) => record(result, groupOf(result), name, lookUp(result, name))),
        ),
    };
  }

  function differences(view) {
    const { contrasts } = view.group;
    if (!contrasts) return null;
    const all = [...contrasts.fixed, ...(contrasts.stops[view.setting.key] ?? [])];
    const adjusted = all.some((each) => each.pvalue_adjusted !== null);
    const tests = adjusted ? ["pvalue", "pvalue_adjusted"] : ["pvalue"];
    return {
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
        each.label,
        ...estimateParts(each.measure, each, true).slice(0, DATA.level ? 2 : 1),
        ...tests.map((key) => pvalue(each[key])),
      ]),
      remarks: contrasts.stops[view.setting.key] ? [] : [say("offGrid")],
      records: () =>
        all.map(({ label, ...each }) => ({ ...about(view, view.group), ...each, confidence_level: DATA.level })),
    };
  }

  function calibration(view) {
    if (!view.group.calibration) return null;
    const values = view.group.calibration[view.setting.key]?.values;
    if (!values) return { headings: [], rows: [], remarks: [say("noCalibration")], records: () => [] };
    const names = Object.keys(values[0]);
    return {
      headings: [labels.measure, ...view.scores.map(({ test }) => test.score ?? labels.value)],
      keys: names,
      rows: names.map((name) => [labels[name], ...values.map((each) => valueText(name, each[name]))]),
      remarks: view.group.calibration[view.setting.key].reliability.remarks.slice(0, 1),
      records: () =>
        view.scores.flatMap((result, i) =>
          names.map((measure) => ({ ...about(result, view.group), measure, value: values[i][measure] })),
        ),
    };
  }

  const DESCRIBED = {
    moving: (view) => measures(view, true),
    fixed: (view) => measures(view, false),
    scores: (view) => sideBySide(view, view.scores, labels.score, (result) => result.test.score),
    differences,
    subgroups: (view) => sideBySide(view, view.groups, labels.group, (result) => result.group.label),
    calibration,
  };

  function records(name, view) {
    if (name !== "matrix") return DESCRIBED[name](view).records();
    return Measures.CELLS.map((cell) => record(view, view.group, `expected_${cell}`, { value: view.people[cell] }));
  }

  function draw(name, table) {
    byId(`${name}-card`).hidden = !table;
    if (!table) return;
    // A pair of texts is a value with a smaller line beneath.
    const content = (cell) => (Array.isArray(cell) ? [cell[0], element("small", {}, cell[1])] : [cell]);
    const align = (i) => (i < (table.textColumns ?? 1) ? "text" : null);
    const heading = (cell, i) => element("th", { scope: "col", class: align(i) }, ...content(cell));
    const cell = (each, i) => element(i ? "td" : "th", { scope: i ? null : "row", class: align(i) }, ...content(each));
    const row = (cells, i) => element("tr", { "data-measure": table.keys?.[i] }, ...cells.map(cell));
    fill(name, [
      element("thead", {}, element("tr", {}, ...table.headings.map(heading))),
      element("tbody", {}, ...table.rows.map(row)),
    ]);
    fill(
      `${name}-remarks`,
      table.remarks.map((text) => element("p", {}, text)),
    );
  }

  function show(view) {
    for (const [name, describe] of Object.entries(DESCRIBED)) draw(name, describe(view));
  }

  return { show, records };
})();
