// Probabilities: their measures, bins and net benefits, as tables and as charts. Off the stops, those of the nearest.
const Calibration = (() => {
  const { labels, styles } = DATA;
  const THRESHOLDS_APART = 6;

  function near(view) {
    const { calibration } = view.group;
    if (!calibration) return null;
    const stop = View.nearest(view, Object.keys(calibration));
    const there = calibration[stop.key];
    const scores = there.scores.flatMap((each, i) => (each ? { ...each, test: view.group.tests[i], slot: i } : []));
    const own = scores.find((each) => each.test === view.test) ?? scores[0];
    const about = (shown) => [
      LISTS.join(shown.map(({ test }) => test.score ?? labels.score)),
      About.group(view),
      stop.about,
    ];
    const placed = ({ test }) => Tables.placed({ ...stop, test }, view.group);
    return { ...there, stop, scores, own, about, placed, remarks: [stop.remark, there.shift] };
  }

  const at = (describe) => (view) => {
    const there = near(view);
    return there && describe(there, view);
  };
  const percent = (value, limits) => estimateText("ppv", { value, ...limits });
  const thresholdLabel = () => say(DATA.trainingPrevalence ? "shiftedThreshold" : "riskThreshold");

  /** The risk that the view's threshold stands for, on the decision curve's scale. */
  function riskOf({ table }, p) {
    const [raw, source] = [Typed.number(table.threshold ?? ""), DATA.trainingPrevalence];
    if (!(raw >= 0 && raw <= 1)) return NaN;
    return source ? Measures.precision(raw / source, (1 - raw) / (1 - source), p) : raw;
  }

  Object.assign(Tables.described, {
    calibration: at(({ scores, about, placed, remarks }) => {
      const names = Object.keys(scores[0].values);
      const text = (name, value) => (value === null ? say("notComputed") : valueText(name, value));
      return {
        about: about(scores),
        headings: [labels.measure, ...scores.map(({ test }) => test.score ?? labels.value)],
        keys: names,
        rows: names.map((name) => [
          [labels[name], DATA.meanings[name]],
          ...scores.map((each) => text(name, each.values[name])),
        ]),
        remarks,
        records: () =>
          scores.flatMap((each) => names.map((measure) => ({ ...placed(each), measure, value: each.values[measure] }))),
      };
    }),
    bins: at(({ own, about, placed, remarks }) => {
      const { predicted, observed, low, high } = own.bins;
      const limits = (i) => low && { low: low[i], high: high[i], method: true };
      return {
        about: about([own]),
        headings: [
          say("bin"),
          labels.predicted,
          low ? `${labels.observed} (${say("interval", DATA)})` : labels.observed,
        ],
        rows: Array.from(predicted, (risk, i) => [String(i + 1), percent(risk), percent(observed[i], limits(i))]),
        remarks,
        records: () =>
          Array.from(predicted, (risk, i) => ({
            ...placed(own),
            bin: i + 1,
            predicted: risk,
            observed: observed[i],
            low: low?.[i],
            high: high?.[i],
          })),
      };
    }),
    benefits: at(({ own, about, placed, remarks }) => {
      const { threshold, net_benefit_all: all } = DATA.benefits[own.place];
      const records = Array.from(threshold, (risk_threshold, i) => ({
        ...placed(own),
        risk_threshold,
        net_benefit: own.benefit[i],
        net_benefit_all: all[i],
      }));
      const keys = ["net_benefit", "net_benefit_all"];
      return {
        about: about([own]),
        headings: [thresholdLabel(), ...keys.map((key) => labels[key])],
        rows: records
          .filter((_, i) => i % THRESHOLDS_APART === 0)
          .map((each) => [Numbers.percent(each.risk_threshold), ...keys.map((key) => Numbers.number(each[key]))]),
        remarks,
        records: () => records,
      };
    }),
  });

  const colour = ({ slot }) => styles.series[slot % styles.series.length];
  const scale = (log, range) => ({ log, range: log ? range.map(Math.log10) : range, percent: true });

  const reliability = at(({ scores, risks, log, stop, about, remarks }, { state }) => {
    const raised = (values) => Array.from(values, (risk) => Math.max(risk, risks[0]));
    const series = scores.flatMap((each) => {
      const { predicted, observed, low, high } = each.bins;
      const line = { x: raised(predicted), y: raised(observed), colour: colour(each) };
      const name = named(each.test.score, `${labels.brier} ${valueText("brier", each.values.brier)}`);
      return [
        { ...line, name, band: low && [line.x, raised(low), raised(high)] },
        { ...line, dash: "points" },
      ];
    });
    const onTheEdge = scores.some(({ bins }) => Math.min(...bins.predicted, ...bins.observed) < risks[0]);
    return {
      title: say("reliability", stop),
      about: about(scores),
      key: [state.group, stop.key],
      x: { ...scale(log, risks), label: labels.predicted },
      y: { ...scale(log, risks), label: labels.observed },
      series: [...series, { name: say("ideal"), x: risks, y: risks, colour: styles.grey, dash: "dot" }],
      remarks: [...remarks, onTheEdge && say("onTheEdge"), scores[0].bins.low && say("bands", DATA)],
    };
  });

  const decision = at(({ scores, own, log, stop, about, remarks }, view) => {
    const line = (each) => ({ x: DATA.benefits[each.place].threshold, y: each.benefit, colour: colour(each) });
    const { threshold: x, net_benefit_all: all } = DATA.benefits[own.place];
    const risk = riskOf(view, stop.p);
    return {
      title: say("decision", stop),
      about: about(scores),
      key: [view.state.group, stop.key, own.slot],
      x: { ...scale(log, [log ? x[0] : 0, x.at(-1)]), label: thresholdLabel() },
      y: { range: [-stop.p / 2, stop.p], label: labels.net_benefit },
      series: [
        ...scores.map((each) => ({ ...line(each), name: each.test.score ?? say("model") })),
        { name: labels.net_benefit_all, x, y: all, colour: styles.grey, dash: "dash" },
        { name: labels.net_benefit_none, x, y: x.map(() => 0), colour: styles.grey, dash: "dot" },
      ],
      cursor: risk >= x[0] && risk <= x.at(-1) && { x: risk, name: say("thresholdHere", { risk }) },
      remarks,
    };
  });

  return { near, reliability, decision, riskOf };
})();
