// The controls. Each reports a change of state through `change`, and shows the state that comes back.
const Controls = (() => {
  const { toFloat } = Exact;
  const STEPS = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1, PageUp: 6, PageDown: -6 };
  const MOST_CHIPS = 8;
  const USUAL = ["0.5", "0.1", "0.01", "0.001"];
  const RATES = ["sensitivity", "specificity"];
  const nearest = (items, distance) => items.reduce((best, item) => (distance(item) < distance(best) ? item : best));
  let view = null;
  // The state before Reset, until something else changes.
  let undone = null;
  // For each box that holds a refused entry: the complaint, the value that is shown instead, and any ways out.
  const refused = {};
  // For each box of a share, what was last typed and what it was read as, if it could have been meant in percent.
  const bare = {};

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

  /** Each reader gives the change of state, or a `problem`. */
  const READERS = {
    prevalence: (text) =>
      Typed.share(text) >= 0 ? { prevalence: State.keyFor(Typed.share(text)) } : { problem: say("badPrevalence") },
    ...Object.fromEntries(
      RATES.map((rate) => [
        rate,
        (text) => (Typed.share(text) >= 0 ? { [rate]: Typed.share(text) } : { problem: say("badRate") }),
      ]),
    ),
    population(text) {
      const population = Typed.number(text);
      return population > 0 && population < Infinity ? { population } : { problem: say("badPopulation") };
    },
    threshold(typed) {
      const { cuts } = view.test;
      const text = cuts.graded ? cuts.thresholds.find((grade) => Typed.alike(grade, typed)) : Typed.ofNumber(typed);
      if (text && Cuts.rowOf(cuts, text) >= 0) return { [State.of("threshold", view.test)]: text };
      if (cuts.graded)
        return { problem: say("badGrade", { grades: cuts.thresholds.filter((grade) => !/^-?inf$/.test(grade)) }) };
      if (Number.isNaN(Typed.number(text))) return { problem: say("badThreshold") };
      return { problem: say("notHeld", { threshold: text }), ways: Cuts.around(cuts, text) };
    },
  };

  function chooseGroup(group) {
    const test = State.testOf({ ...view.state, group });
    const lacking = view.state.prevalence === "sample" && !test.sample;
    return { group, prevalence: test.start ?? (lacking ? stepped(1) : view.state.prevalence) };
  }

  function listen(changeState) {
    const change = (changes, { before = null, dragged = false } = {}) => {
      undone = before;
      for (const name in changes) delete refused[name.replace(/^(threshold|rule)\d+$/, "threshold")];
      changeState(changes, dragged);
    };
    const on = (id, event, act) => byId(id).addEventListener(event, act);
    function take(name, box) {
      const found = READERS[name](box.value);
      if (name !== "threshold" && name !== "population") bare[name] = Typed.bareShare(box.value);
      if (!found.problem) return change(found);
      refused[name] = { ...found, shown: box.dataset.shown };
      show(view);
    }
    // Pressing a button ends the typing in a box. Taking the entry at once could move the button from under the pointer.
    let [pressing, waiting] = [false, null];
    function release() {
      const act = waiting;
      [pressing, waiting] = [false, null];
      act?.();
    }
    addEventListener("mousedown", ({ target }) => (pressing = Boolean(target.closest?.("button"))), true);
    // A slider moves before the box loses the focus, which would write over the entry.
    addEventListener(
      "pointerdown",
      ({ target }) =>
        target.type === "range" && document.activeElement.type === "text" && document.activeElement.blur(),
      true,
    );
    addEventListener("mouseup", () => setTimeout(release), true);
    addEventListener("click", release, true);
    for (const name in READERS)
      on(`${name}-box`, "change", ({ target }) =>
        pressing ? (waiting = () => take(name, target)) : take(name, target),
      );
    const slider = (name, read) =>
      on(`${name}-slider`, "input", ({ target }) => change(read(Number(target.value)), { dragged: true }));
    slider("prevalence", (power) => ({ prevalence: nearest(stops(), ({ p }) => Math.abs(Math.log10(p) - power)).key }));
    on("prevalence-slider", "keydown", (event) => {
      if (!(event.key in STEPS)) return;
      event.preventDefault();
      change({ prevalence: stepped(STEPS[event.key]) });
    });
    slider("threshold", (row) => ({ [State.of("threshold", view.test)]: view.test.cuts.thresholds[row] }));
    for (const rate of RATES) slider(rate, (perMille) => ({ [rate]: perMille / 1000 }));
    on("score", "change", ({ target }) =>
      change({ score: State.SCORES.indexOf(view.group.tests[target.selectedIndex].score) }),
    );
    on("group", "change", ({ target }) => change(chooseGroup(target.selectedIndex)));
    document.addEventListener("click", ({ target }) => {
      const { set, csv, png } = target.closest("button")?.dataset ?? {};
      if (set) change(JSON.parse(set));
      if (csv) Downloads.csv(csv, view);
      if (png) Downloads.png(png, view);
    });
    on("reset", "click", () =>
      undone ? change(undone) : change(State.DEFAULTS, { before: State.toAddress(view.state) ? view.state : null }),
    );
    on("share", "click", () => Downloads.page(view));
    on("copy", "click", ({ target }) => Methods.copy(view, target));
    on("more", "click", () => byId("more").setAttribute("aria-expanded", byId("controls").classList.toggle("open")));
    Hover.listen(() => view, change);
  }

  function chips(id, items) {
    buttons(id, items);
    items.forEach(([, , pressed], i) => byId(id).children[i].setAttribute("aria-pressed", Boolean(pressed)));
  }

  /** A refused entry stays in its box, with the complaint, until the box's own value changes. */
  function set(name, text, position, spoken = text) {
    const box = byId(`${name}-box`);
    if (refused[name]?.shown !== text) delete refused[name];
    if (!refused[name]) box.value = text;
    box.dataset.shown = text;
    box.setAttribute("aria-invalid", name in refused);
    fill(
      `${name}-problem`,
      refused[name] ? [sentences([refused[name].problem, say("stillShown", { value: text })])] : [],
    );
    if (bare[name] && Typed.ofShare(bare[name].p) !== text) bare[name] = null;
    if (name in bare) fill(`${name}-hint`, paragraphs([bare[name] && say("readAsShare", bare[name])]));
    if (position === undefined) return;
    byId(`${name}-slider`).value = position;
    byId(`${name}-slider`).setAttribute("aria-valuetext", spoken);
  }

  function showPrevalence() {
    const lowest = Math.floor(Math.log10(stops()[0].p));
    const along = (p) => `left: ${100 * (1 - Math.log10(p) / lowest)}%`;
    byId("prevalence-slider").min = lowest;
    set("prevalence", Typed.ofShare(view.p), view.p > 0 ? Math.log10(view.p) : lowest);
    const every = Math.ceil(-lowest / 4);
    const powers = Array.from({ length: 1 + Math.floor(-lowest / every) }, (_, i) => 10 ** (-i * every));
    const own = view.test.sample && toFloat(view.test.sample);
    fill("prevalence-scale", [
      ...powers.map((p) => element("span", { style: along(p) }, Numbers.percent(p))),
      ...(own ? [element("i", { style: along(own), title: say("sampleChip", { p: own }) })] : []),
    ]);
    const asked = DATA.stops
      .filter((stop) => stop.asked && !DATA.ofClasses)
      .filter((stop, i) => i < MOST_CHIPS || stop.source !== "given");
    const keys = [view.test.start, view.test.sample && "sample", ...asked.map((stop) => stop.key), ...USUAL];
    const name = ({ key, source, share }) => {
      if (key === view.test.start) return say("mixChip", { p: toFloat(share) });
      return source === "given" ? Numbers.percent(toFloat(share)) : say(`${source}Chip`, { p: toFloat(share) });
    };
    const offered = [...new Set(keys.filter(Boolean))].map((key) => View.settingOf(view.test, key));
    chips(
      "prevalence-chips",
      offered.map((stop) => [name(stop), { prevalence: stop.key }, stop.key === view.setting.key]),
    );
  }

  function showThreshold() {
    const { test, table } = view;
    const [key, rule] = ["threshold", "rule"].map((name) => State.of(name, test));
    const row = Cuts.rowOf(test.cuts, table.threshold);
    byId("threshold-slider").max = test.cuts.thresholds.length - 1;
    set("threshold", table.written.replace(/^(-?)inf$/, "$1∞"), row, cutOffText(view));
    const apart = view.groups.some((each) => each.table?.threshold !== table.threshold) && !table.byHand;
    const heldByAll = view.groups.every(({ test: { cuts } }) => !cuts || Cuts.rowOf(cuts, table.threshold) >= 0);
    const text = (mark) => say("cutOff", { cut_off: mark.described, rule: mark.rule });
    chips("threshold-chips", [
      ...(refused.threshold?.ways ?? []).map((near) => [Cuts.described(test.cuts, near), { [key]: near }]),
      ...test.marks.map((mark, i) => [text(mark), { [key]: null, [rule]: i }, table.source === mark]),
      ...(apart && heldByAll ? [[say("everyGroup"), { [key]: table.threshold }]] : []),
    ]);
    byId("threshold-chips").classList.toggle("ways", Boolean(refused.threshold?.ways));
    const asChosen =
      table.byHand && test.marks.some((mark) => mark.chosen && Cuts.rowOf(test.cuts, mark.threshold) === row);
    const risk = DATA.trainingPrevalence ? Calibration.riskOf(view, view.p) : NaN;
    const said = [
      view.unheld && say("unheldHere", { threshold: view.unheld }),
      (view.unheld || refused.threshold?.ways || DATA.allThresholds) && DATA.privacy,
      apart && table.ruleKey !== "whole_sample" && say("ownCutOffs", { group: view.group.label }),
      table.byHand && view.groups.length > 1 && heldByAll && say("inEveryGroup"),
      asChosen && say("sameAsChosen"),
      risk >= 0 && say("rawScale", { risk }),
    ];
    fill("threshold-hint", paragraphs(said));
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
    const { state, group } = view;
    showPrevalence();
    byId("threshold-control").hidden = !view.test.cuts;
    if (view.test.cuts) showThreshold();
    for (const rate of RATES) {
      byId(`${rate}-control`).hidden = !DATA.adjustable;
      if (DATA.adjustable) set(rate, Typed.ofShare(state[rate]), state[rate] * 1000);
    }
    set("population", Number.isInteger(state.population) ? Numbers.count(state.population) : String(state.population));
    choices(
      "score",
      group.tests.map((test) => test.score),
      group.tests.indexOf(view.test),
    );
    choices(
      "group",
      DATA.groups.map((each) => each.label),
      state.group,
    );
    fill("reset", [say(undone ? "undo" : "reset")]);
    byId("population-control").hidden = !DATA.hasCutOff;
    for (const axis of ["linear", "log"]) byId(`axis-${axis}`)?.setAttribute("aria-pressed", state.axis === axis);
  }

  return { listen, show, current: () => view };
})();
