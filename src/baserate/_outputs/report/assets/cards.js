// The cards that Python laid out whole. One that moves with prevalence has its content at each stop.
DATA.panels.forEach((panel, i) => {
  const block = (each) => {
    if (typeof each === "string") return element("p", {}, each);
    const [headings, ...rows] = each.cells;
    const table = element("table", { class: "numbers" }, ...Tables.parts({ headings, rows, textColumns: each.names }));
    return element("div", { class: "scroll", tabindex: 0 }, table);
  };
  const siblings = DATA.panels.filter((each) => each.threshold && each.score === panel.score);
  Tables.described[`panel${i}`] = (view) => {
    const threshold = view.scores.find(({ test }) => test.score === panel.score)?.table.threshold;
    if (panel.threshold && panel !== (siblings.find((each) => each.threshold === threshold) ?? siblings[0]))
      return null;
    const stop = panel.stops && View.nearest({ ...view, test: DATA.groups[0].tests[0] }, Object.keys(panel.stops));
    const content = stop ? panel.stops[stop.key] : panel.content;
    const field = (key, value) => (key === "threshold" && typeof value === "number" ? { exact: String(value) } : value);
    return {
      name: panel.key,
      about: [...panel.about, stop?.about],
      remarks: [panel.threshold && panel.threshold !== threshold && say("otherCutOff"), stop?.remark],
      key: stop?.key ?? "",
      nodes: () => content.blocks.map(block),
      records: () =>
        content.rows.map((row) => Object.fromEntries(content.keys.map((key, j) => [key, field(key, row[j])]))),
    };
  };
});
