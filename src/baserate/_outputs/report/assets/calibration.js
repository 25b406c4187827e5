// Probabilities: their measures, bins and net benefits, as tables and as charts. Only the slider's stops have them.
const Calibration = (() => {
  const { labels, styles } = DATA;
  const THRESHOLDS_APART = 6;
  const HEADLINE = ["intercept_in_the_large", "slope", "observed_over_expected", "brier"];

  /** The calibration of the view, or null if the chosen score has none at this prevalence. */
  function here(view) {
    const there = view.group.calibration?.stops[view.setting.key];
    const scores = there?.scores.flatMap((each, i) => (each ? { ...each, test: view.group.tests[i], slot: i } : []));
    const own = scores?.find((each) => each.test === view.test);
    if (!own) return null;
    const about = (shown) => [
      LISTS.join(shown.map(({ test }) => test.score ?? labels.score)),
      About.group(view),
      About.prevalence(view),
    ];
    const placed = ({ test }) => Tables.placed({ ...view, test }, view.group);
    return { ...there, scores, own, about, placed, remarks: [there.shift] };
  }

  const at = (describe) => (view) => {
    const there = here(view);
    return there && describe(there, view);
  };

  /** Why the view has no calibration and where there is one, if the group has it at other prevalences. */
  function elsewhere(view) {
    const { calibration } = view.group;
    if (!calibration || calibration.stops[view.setting.key]) return null;
    const stops = Object.keys(calibration.stops);
    if (!stops.length) return { why: say("tooFew"), ways: [] };
    return { why: say("noCalibration", view), advice: say("askForIt"), ways: View.waysTo(view, stops) };
  }

  function lead(view) {
    if (!DATA.leadsWithCalibration) return null;
    const [there, away, question] = [here(view), elsewhere(view), say("judged")];
    if (away) return { question, answer: [away.why], context: [], said: away.advice, ways: away.ways, tiles: [] };
    const tile = (measure, found) => ({
      name: labels[measure],
      measure,
      moves: measure !== "roc_auc",
      style: DATA.styleOf[measure],
      found,
      meaning: DATA.meanings[measure],
    });
    return (
      there && {
        question,
        answer: [say("meanRisk", there.own.means)],
        context: [...there.about([there.own]).reverse(), ...view.test.captions],
        said: there.shift,
        tiles: [...HEADLINE.map((name) => tile(name, there.own.values[name])), tile("roc_auc", view.areas.roc_auc)],
      }
    );
  }

  function methods(view) {
    const there = here(view);
    if (!there) return [];
    const [least, most] = [Math.min, Math.max].map((end) => end(...there.own.bins.share));
    return [view.group.calibration.methods[there.methods], say("binsMethod", { p: view.p, least, most })];
  }

  const percent = (value, limits) => estimateText("ppv", { value, ...limits });
  const thresholdLabel = () => say(DATA.trainingPrevalence ? "shiftedThreshold" : "riskThreshold");

  /** The risk that the view's threshold stands for, on the decision curve's scale. */
  function riskOf({ table }, p) {
    const [raw, source] = [Typed.number(table.written ?? ""), DATA.trainingPrevalence];
    if (!(raw >= 0 && raw <= 1)) return NaN;
    return source ? Measures.precision(raw / source, (1 - raw) / (1 - source), p) : raw;
  }

  const measures = at(({ scores, about, placed, remarks }, view) => {
    const names = Object.keys(scores[0].values);
    const { stops } = view.group.calibration;
    const bounded = Object.keys(stops).filter((key) => stops[key].scores.some((each) => each?.values.brier.method));
    const lacking = bounded.length > 0 && !bounded.includes(view.setting.key);
    const record = (each, measure) => {
      const found = each.values[measure];
      return { ...placed(each), measure, ...found, confidence_level: found.method && DATA.level };
    };
    return {
      about: about(scores),
      headings: [labels.measure, ...scores.map(({ test }) => test.score ?? labels.value)],
      keys: names,
      rows: names.map((name) => [
        [labels[name], DATA.meanings[name]],
        ...scores.map((each) => estimateParts(name, each.values[name])),
      ]),
      remarks: [...remarks, bounded.length > 0 && say(lacking ? "fewerIntervals" : "beneath", DATA)],
      ways: lacking ? View.waysTo(view, bounded) : [],
      records: () => scores.flatMap((each) => names.map((measure) => record(each, measure))),
    };
  });

  Object.assign(Tables.described, {
    calibration(view) {
      const away = elsewhere(view);
      return away ? Tables.withheld(sentences([away.why, away.advice]), away.ways) : measures(view);
    },
    bins: at(({ own, about, placed, remarks }) => {
      const { predicted, observed, low, high, share } = own.bins;
      const limits = (i) => low && { low: low[i], high: high[i], method: true };
      return {
        about: about([own]),
        headings: [
          say("bin"),
          say("binShare"),
          labels.predicted,
          low ? `${labels.observed} (${say("interval", DATA)})` : labels.observed,
        ],
        rows: Array.from(predicted, (risk, i) => [
          String(i + 1),
          percent(share[i]),
          percent(risk),
          percent(observed[i], limits(i)),
        ]),
        remarks,
        records: () =>
          Array.from(predicted, (risk, i) => ({
            ...placed(own),
            bin: i + 1,
            share: share[i],
            predicted: risk,
            observed: observed[i],
            low: low?.[i],
            high: high?.[i],
          })),
      };
    }),
    benefits: at(({ own, about, placed, remarks }) => {
      const { threshold, net_benefit_all: all } = DATA.benefits[own.place];
      const { net_benefit: benefit, low, high } = own.benefit;
      const records = Array.from(threshold, (risk_threshold, i) => ({
        ...placed(own),
        risk_threshold,
        net_benefit: benefit[i],
        low: low?.[i],
        high: high?.[i],
        net_benefit_all: all[i],
      }));
      return {
        about: about([own]),
        headings: [thresholdLabel(), labels.net_benefit, labels.net_benefit_all],
        rows: records
          .filter((each, i) => i % THRESHOLDS_APART === 0 || DATA.riskThresholds.includes(each.risk_threshold))
          .map((each) => [
            Numbers.percent(each.risk_threshold),
            estimateText("net_benefit", { ...each, value: each.net_benefit, method: Boolean(low) }),
            valueText("net_benefit", each.net_benefit_all),
          ]),
        remarks: [...remarks, low && say("parentheses", DATA)],
        records: () => records,
      };
    }),
  });

  const scale = (log, range) => ({ log, range: log ? range.map(Math.log10) : range, percent: true });

  const reliability = at(({ scores, risks, log, about, remarks }, view) => {
    const raised = (values) => Array.from(values, (risk) => Math.max(risk, risks[0]));
    const series = scores.flatMap((each) => {
      const { predicted, observed, low, high } = each.bins;
      const line = { x: raised(predicted), y: raised(observed), ...Plot.lookOf(each.slot) };
      const name = named(each.test.score, `${labels.brier} ${valueText("brier", each.values.brier.value)}`);
      return [
        { ...line, name, band: low && [line.x, raised(low), raised(high)] },
        { ...line, dash: "points" },
      ];
    });
    const onTheEdge = scores.some(({ bins }) => Math.min(...bins.predicted, ...bins.observed) < risks[0]);
    return {
      title: say("reliability", view),
      about: about(scores),
      key: [view.state.group, view.setting.key],
      x: { ...scale(log, risks), label: labels.predicted },
      y: { ...scale(log, risks), label: labels.observed },
      series: [...series, { name: say("ideal"), x: risks, y: risks, colour: styles.grey, dash: "dot" }],
      remarks: [...remarks, onTheEdge && say("onTheEdge"), scores[0].bins.low && say("bands", DATA)],
    };
  });

  const decision = at(({ scores, own, log, about, remarks }, view) => {
    const line = (each) => ({
      x: DATA.benefits[each.place].threshold,
      y: each.benefit.net_benefit,
      ...Plot.lookOf(each.slot),
    });
    const { threshold: x, net_benefit_all: all } = DATA.benefits[own.place];
    const risk = riskOf(view, view.p);
    return {
      title: say("decision", view),
      about: about(scores),
      key: [view.state.group, view.setting.key, own.slot],
      x: { ...scale(log, [log ? x[0] : 0, x.at(-1)]), label: thresholdLabel() },
      y: { range: [-view.p / 2, view.p], label: labels.net_benefit },
      series: [
        ...scores.map((each) => ({ ...line(each), name: each.test.score ?? say("model") })),
        { name: labels.net_benefit_all, x, y: all, colour: styles.grey, dash: "dash" },
        { name: labels.net_benefit_none, x, y: x.map(() => 0), colour: styles.grey, dash: "dot" },
      ],
      cursor: risk >= x[0] && risk <= x.at(-1) && { x: risk, name: say("thresholdHere", { risk }) },
      remarks,
    };
  });

  return { lead, methods, reliability, decision, riskOf };
})();
