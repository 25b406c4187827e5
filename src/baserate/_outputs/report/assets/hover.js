// Pointing at a curve names the nearest cut-off that was counted, and clicking takes it. No number is read off a line.
const Hover = (() => {
  const REACH = 48;
  const AXES = { roc: ["fpr", "sensitivity"], pr: ["sensitivity", "ppv"] };

  /** The counted cut-offs; or else the assumed curve's points; or else the one table. */
  function candidates({ test, outline, setting, estimate }) {
    const p = View.amongDecided(test, setting);
    const point = (sensitivity, fpr, threshold) => ({
      sensitivity,
      fpr,
      threshold,
      ppv: Measures.precision(sensitivity, fpr, p),
    });
    if (test.cuts && outline) {
      const [tp, fp, fn, tn] = test.cuts.cells;
      return test.cuts.thresholds.map((threshold, i) =>
        point(tp[i] / (tp[i] + fn[i]), fp[i] / (fp[i] + tn[i]), threshold),
      );
    }
    if (outline) return outline.recall.map((recall, i) => point(recall, outline.fpr[i]));
    return [point(estimate("sensitivity").value, estimate("fpr").value)];
  }

  function nearest(name, view, event) {
    const [figure, box] = [Figures[name](view), event.currentTarget.getBoundingClientRect()];
    const place = Plot.frame(figure, box);
    let [best, least] = [null, REACH];
    for (const each of candidates(view)) {
      const [x, y] = [place.x(each[AXES[name][0]]), place.y(each[AXES[name][1]])];
      const distance = Math.hypot(event.clientX - box.left - x, event.clientY - box.top - y);
      if (distance < least) {
        [best, least] = [{ ...each, style: `left: ${x}px; top: ${y}px`, right: x > box.width / 2 }, distance];
      }
    }
    return best;
  }

  const taking = (test, { threshold }) => (threshold ? { [State.of("threshold", test)]: threshold } : {});

  function tip({ test, assumed, state, outline, predicted }, found) {
    const rates = { sensitivity: found.sensitivity, specificity: 1 - found.fpr, ppv: found.ppv };
    const heading =
      found.threshold && cutOffText({ test, table: { described: Cuts.described(test.cuts, found.threshold) } });
    const counted = (found.threshold || !outline) && View.resultOf(test, { ...state, ...taking(test, found) });
    const text = (name) => (counted ? estimateText(name, counted.estimate(name)) : valueText(name, rates[name]));
    // The bars of pooled studies are for a new setting, so the numbers in parentheses are too.
    const ofBars = (name) => estimateText(name, predicted(name));
    const lines = Object.keys(rates).map((name) => named(DATA.labels[name], predicted ? ofBars(name) : text(name)));
    const hasInterval = counted && counted.estimate("ppv").method;
    lines.push(predicted ? say("predictedLimits", DATA) : hasInterval && say("parentheses", DATA));
    return [
      element("i", { class: "ring", style: found.style }),
      element(
        "div",
        { class: found.right ? "tip left" : "tip", role: "tooltip" },
        element("b", {}, heading ?? (assumed ? say("assumedArea", { measure: say("point") }) : say("point"))),
        ...paragraphs(lines),
      ),
    ];
  }

  function listen(current, change) {
    for (const name of DATA.hasCutOff ? Object.keys(AXES) : []) {
      const frame = byId(`${name}-plot`).parentElement;
      frame.addEventListener("pointermove", (event) => {
        const found = nearest(name, current(), event);
        fill(`${name}-hover`, found ? tip(current(), found) : []);
      });
      frame.addEventListener("pointerleave", () => fill(`${name}-hover`, []));
      frame.addEventListener("click", (event) => {
        // A finger that scrolls past must not move the cut-off.
        const threshold = event.pointerType !== "touch" && nearest(name, current(), event)?.threshold;
        if (threshold) change(taking(current().test, { threshold }));
      });
    }
  }

  return { listen };
})();
