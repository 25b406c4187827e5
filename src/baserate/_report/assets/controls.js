// The controls. Each reports a change of state through `change`, and shows the state that comes back.
const Controls = (() => {
  const { toFloat } = Exact;
  const STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 6, PageDown: -6 };
  const MOST_CHIPS = 8;
  const RATES = ["sensitivity", "specificity"];
  const nearest = (items, distance) => items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
  let view = null;

  /** The slider's stops, ascending. None lies at 0, which a log scale cannot reach. */
  function stops() {
    const all = [...(view.test.sample ? [View.settingOf(view.test, "sample")] : []), ...DATA.stops];
    return all
      .map((stop) => ({ ...stop, p: toFloat(stop.share) }))
      .filter(({ p }) => p > 0)
      .sort((a, b) => a.p - b.p);
  }

  function stepped(by) {
    const all = stops();
    const here = all.findIndex((stop) => stop.key === view.setting.key);
    const below = all.filter((stop) => stop.p < view.p).length;
    const target = here >= 0 ? here + by : below + by - (by > 0 ? 1 : 0);
    return all[Math.max(0, Math.min(all.length - 1, target))].key;
  }

  /** The counted cut-off with this text, or else the nearest. Matching text first keeps large integers apart. */
  function cutNear(text) {
    const { thresholds } = view.test.cuts;
    if (thresholds.includes(text.trim())) return text.trim();
    const wanted = Numbers.readNumber(text);
    if (Number.isNaN(wanted) || view.test.cuts.graded) return null;
    const values = thresholds.map(Numbers.readNumber);
    return thresholds[nearest([...values.keys()], (i) => (values[i] === wanted ? 0 : Math.abs(values[i] - wanted)))];
  }

  function complain(name, text) {
    byId(`${name}-box`).setAttribute("aria-invalid", Boolean(text));
    fill(`${name}-problem`, text ? [text] : []);
  }

  function listen(change) {
    const box = (name, problem, read) =>
      byId(`${name}-box`).addEventListener("change", ({ target }) => {
        const value = read(target.value);
        if (value === null || Number.isNaN(value)) complain(name, say(problem));
        else change({ [name]: value });
      });
    const slider = (name, read) =>
      byId(`${name}-slider`).addEventListener("input", ({ target }) => change({ [name]: read(Number(target.value)) }));

    slider("prevalence", (power) => nearest(stops(), ({ p }) => Math.abs(Math.log10(p) - power)).key);
    byId("prevalence-slider").addEventListener("keydown", (event) => {
      if (!(event.key in STEPS)) return;
      event.preventDefault();
      change({ prevalence: stepped(STEPS[event.key]) });
    });
    box("prevalence", "badPrevalence", (text) =>
      Number.isNaN(Numbers.readShare(text)) ? null : View.keyFor(Numbers.readShare(text)),
    );
    slider("threshold", (row) => view.test.cuts.thresholds[row]);
    box("threshold", "badThreshold", cutNear);
    for (const rate of RATES) {
      slider(rate, (perMille) => perMille / 1000);
      box(rate, "badRate", Numbers.readShare);
    }
    box("population", "badPopulation", (text) => [Numbers.readNumber(text)].find((n) => n > 0 && n < Infinity) ?? null);
    byId("score").addEventListener("change", ({ target }) =>
      change({ score: target.selectedIndex, threshold: null, rule: 0 }),
    );
    byId("group").addEventListener("change", ({ target }) => {
      const { tests } = DATA.groups[target.selectedIndex];
      const score = Math.max(
        0,
        tests.findIndex((test) => test.score === view.test.score),
      );
      const kept =
        tests[score].score === view.test.score && tests[score].cuts.thresholds.includes(view.state.threshold);
      const prevalence =
        view.state.prevalence === "sample" && !tests[score].sample ? stepped(1) : view.state.prevalence;
      change({
        group: target.selectedIndex,
        score,
        prevalence,
        threshold: kept ? view.state.threshold : null,
        rule: 0,
      });
    });
    document.addEventListener("click", ({ target }) => {
      const { set, csv, png } = target.closest("button")?.dataset ?? {};
      if (set) change(JSON.parse(set));
      if (csv) Downloads.csv(csv, view);
      if (png) Downloads.png(png);
    });
    byId("reset").addEventListener("click", () => change(View.DEFAULTS));
    byId("more").addEventListener("click", () =>
      byId("more").setAttribute("aria-expanded", byId("controls").classList.toggle("open")),
    );
  }

  /** Buttons are rebuilt only when they differ, so that one keeps the keyboard's focus after it is pressed. */
  function chips(id, items) {
    const holder = byId(id);
    const key = JSON.stringify(items.map(([text, set]) => [text, set]));
    if (holder.dataset.key !== key) {
      holder.dataset.key = key;
      fill(
        id,
        items.map(([text, set]) => element("button", { type: "button", "data-set": JSON.stringify(set) }, text)),
      );
    }
    items.forEach(([, , pressed], i) => holder.children[i].setAttribute("aria-pressed", pressed));
  }

  function set(name, text, position, spoken = text) {
    byId(`${name}-box`).value = text;
    complain(name, null);
    if (position === undefined) return;
    byId(`${name}-slider`).value = position;
    byId(`${name}-slider`).setAttribute("aria-valuetext", spoken);
  }

  function showPrevalence() {
    const lowest = Math.floor(Math.log10(stops()[0].p));
    const along = (p) => `left: ${100 * (1 - Math.log10(p) / lowest)}%`;
    byId("prevalence-slider").min = lowest;
    // The sample's share and a measured one are fractions, which no decimal gives in full.
    const text = view.setting.source === "given" ? Numbers.wholePercent(view.p) : Numbers.percent(view.p);
    set("prevalence", text, view.p > 0 ? Math.log10(view.p) : lowest);
    const every = Math.ceil(-lowest / 4);
    const powers = Array.from({ length: 1 + Math.floor(-lowest / every) }, (_, i) => 10 ** (-i * every));
    const own = view.test.sample && toFloat(view.test.sample);
    fill("prevalence-scale", [
      ...powers.map((p) => element("span", { style: along(p) }, Numbers.percent(p))),
      ...(own ? [element("i", { style: along(own), title: say("sampleChip", { p: own }) })] : []),
    ]);
    const asked = DATA.stops.filter((stop) => stop.asked);
    const offered = [
      ...(view.test.sample ? [View.settingOf(view.test, "sample")] : []),
      ...asked.filter((stop, i) => i < MOST_CHIPS || stop.source !== "given"),
    ];
    const name = ({ source, share }) =>
      source === "given" ? Numbers.percent(toFloat(share)) : say(`${source}Chip`, { p: toFloat(share) });
    chips(
      "prevalence-chips",
      offered.map((stop) => [name(stop), { prevalence: stop.key }, stop.key === view.setting.key]),
    );
  }

  function showThreshold() {
    const { test, table } = view;
    byId("threshold-slider").max = test.cuts.thresholds.length - 1;
    set("threshold", table.threshold, test.cuts.thresholds.indexOf(table.threshold), cutOffText(view));
    const text = (mark) => say("cutOff", { cut_off: mark.described, rule: mark.rule });
    chips(
      "threshold-chips",
      test.marks.map((mark, rule) => [text(mark), { threshold: null, rule }, table.source === mark]),
    );
  }

  function choices(name, texts, index) {
    byId(`${name}-control`).hidden = texts.length < 2;
    fill(
      name,
      texts.map((text) => element("option", {}, text)),
    );
    byId(name).selectedIndex = index;
  }

  function show(next) {
    view = next;
    const { state } = view;
    showPrevalence();
    byId("threshold-control").hidden = !view.test.cuts;
    if (view.test.cuts) showThreshold();
    for (const rate of RATES) {
      byId(`${rate}-control`).hidden = !DATA.adjustable;
      if (DATA.adjustable) set(rate, Numbers.wholePercent(state[rate]), state[rate] * 1000);
    }
    set("population", Number.isInteger(state.population) ? Numbers.count(state.population) : String(state.population));
    choices(
      "score",
      view.group.tests.map((test) => test.score),
      state.score,
    );
    choices(
      "group",
      DATA.groups.map((group) => group.label),
      state.group,
    );
    for (const axis of ["linear", "log"]) byId(`axis-${axis}`).setAttribute("aria-pressed", state.axis === axis);
  }

  return { listen, show, current: () => view };
})();
