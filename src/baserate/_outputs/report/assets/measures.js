// Reweighting: a table's measures and their limits at any prevalence. Python decides which interval applies.
const Measures = (() => {
  const { apply, evaluate, toFloat } = Exact;
  const CELLS = ["tp", "fp", "fn", "tn"];
  const cellsOf = (each) => ({ tp: each("tp", 0), fp: each("fp", 1), fn: each("fn", 2), tn: each("tn", 3) });
  const margin = (name, cells) => evaluate(DATA.margins[name], cells);
  const rateCells = (se, sp) => ({ tp: se, fp: apply("-", 1, sp), fn: apply("-", 1, se), tn: sp });

  /** With each class's indeterminate results, which are in no cell, counted as flagged or as cleared. */
  function withUndecided(cells, undecided, flagged) {
    if (!undecided) return cells;
    const [ill, well] = flagged ? ["tp", "fp"] : ["fn", "tn"];
    return { ...cells, [ill]: apply("+", cells[ill], undecided[0]), [well]: apply("+", cells[well], undecided[1]) };
  }

  function reweight(cells, prevalence, undecided) {
    const all = withUndecided(cells, undecided, false);
    const positive = apply("/", prevalence, margin("positive", all));
    const negative = apply("/", apply("-", 1, prevalence), margin("negative", all));
    return cellsOf((cell) => apply("*", cells[cell], cell === "tp" || cell === "fn" ? positive : negative));
  }

  /** The sample as it stands needs no rates, so it has predictive values even when a class is empty. */
  function shares(cells, { source, share, undecided }) {
    if (source !== "sample") return reweight(cells, share, undecided);
    const total = margin("total", withUndecided(cells, undecided, false));
    return cellsOf((cell) => apply("/", cells[cell], total));
  }

  function value(name, cells, setting) {
    if (name === "prevalence") return toFloat(setting.share);
    const { tree, moves, result } = DATA.measures[name];
    if (result !== null && setting?.undecided)
      return value(name, withUndecided(cells, setting.undecided, !result), { ...setting, undecided: null });
    return toFloat(evaluate(tree, moves ? shares(cells, setting) : cells));
  }

  /** The prevalence among those who get a result, who alone are on the curves. */
  function amongDecided(cells, setting) {
    if (!setting.undecided) return toFloat(setting.share);
    return toFloat(evaluate(DATA.measures.prevalence.tree, shares(cells, setting)));
  }

  /** The cells with their margins, and with those who have no result where there are such. */
  function tabulated(cells, undecided) {
    const [found, all] = [{ ...cells }, withUndecided(cells, undecided, false)];
    for (const name in DATA.margins) found[name] = margin(name, name === "cleared" ? cells : all);
    if (!undecided) return found;
    return { ...found, illUndecided: undecided[0], wellUndecided: undecided[1], undecided: apply("+", ...undecided) };
  }

  const atRates = (name, se, sp, p) => evaluate(DATA.measures[name].tree, reweight(rateCells(se, sp), p));
  const precision = (recall, fpr, p) => (p * recall) / (p * recall + (1 - p) * fpr);

  /** The expected cells and margins among this many people. */
  function people(cells, setting, population) {
    const there = shares(cells, setting);
    const classes = { positive: setting.share, negative: apply("-", 1, setting.share) };
    const undecided = setting.undecided && Object.keys(classes).map((c) => apply("-", classes[c], margin(c, there)));
    const scaled = ([name, share]) => [name, toFloat(apply("*", share, Exact.ofGiven(population)))];
    return Object.fromEntries(Object.entries(tabulated(there, undecided)).map(scaled));
  }

  // A column of one number stands for every row.
  const pick = (column, row) => column[column.length === 1 ? 0 : row];
  const defined = (values) => values.filter((x) => !Number.isNaN(x));
  const least = (values) => (defined(values).length ? Math.min(...defined(values)) : NaN);
  const most = (values) => (defined(values).length ? Math.max(...defined(values)) : NaN);

  function supplied(entry, row, carry = (x) => x) {
    const found = { ...entry };
    for (const end of ["value", "low", "high"]) if (entry[end]) found[end] = carry(pick(entry[end], row));
    return found;
  }

  /** From a prevalence of one half to `p`, by Bayes' rule. A limit of 0 or 1 stays there. */
  const carried = (p) => (x) => (x === 0 || x === 1 ? x : (x * p) / (x * p + (1 - x) * (1 - p)));

  /** MOVER: move each rate to its limits in turn, and combine the changes as errors. */
  function squareAndAdd(name, [se, sp, [correlation]], p) {
    if (Number.isNaN(se[1] + sp[1])) return { low: NaN, high: NaN };
    const grid = se.map((a) => sp.map((b) => atRates(name, a, b, p)));
    const centre = grid[0][0];
    const changes = [[grid[1][0], grid[2][0]], grid[0].slice(1)].map((ends) => [0, ...ends.map((x) => x - centre)]);
    const direction = Math.sign((changes[0][2] - changes[0][1]) * (changes[1][2] - changes[1][1])) || 0;
    const combined = ([a, b]) => Math.sqrt(a * a + b * b + 2 * Math.max(direction * correlation, 0) * a * b);
    const [fall, rise] = [least, most].map((end) => combined(changes.map(end)));
    const [lowest, highest] = [least(grid.flat()), most(grid.flat())];
    // With a class empty, one rate can mask the other, and moving them in turn would miss their joint effect.
    const masked = p === 0 || p === 1;
    return {
      low: masked || fall === 0 ? lowest : Math.max(centre - fall, lowest),
      high: masked || rise === 0 ? highest : Math.min(centre + rise, highest),
    };
  }

  // How an entry of each form reaches the prevalence p.
  const FORMS = {
    same: (entry, { row }) => supplied(entry, row),
    odds: (entry, { row }, p) => supplied(entry, row, carried(p)),
    inverse_odds: (entry, { row }, p) => supplied(entry, row, carried(1 - p)),
    rates(entry, { row, source }, p, name) {
      const atRow = (rates) => rates.map((columns) => columns.map((column) => pick(column, row)));
      const each = source.rates.map((rates) => squareAndAdd(name, atRow(rates), p));
      return { ...entry, low: least(each.map((x) => x.low)), high: most(each.map((x) => x.high)) };
    },
  };

  function limits(name, table, setting) {
    const entries = table.source.limits;
    const given = setting.source === "given" ? entries?.given[name] : undefined;
    const entry = entries?.any[name] ?? entries?.[setting.key]?.[name] ?? given;
    return entry ? FORMS[entry.form](entry, table, toFloat(setting.share), name) : null;
  }

  /** A measure's value, and its limits and method if it has an interval. */
  function estimate(name, table, setting) {
    const found = { value: value(name, table.cells, setting), ...limits(name, table, setting) };
    if (!found.method) return found;
    // The one method that moves the estimate knows nothing of the correction.
    if (table.isCorrected) found.value = value(name, table.cells, setting);
    if (Number.isNaN(found.value)) return { ...found, low: NaN, high: NaN };
    if (Number.isNaN(found.low + found.high)) return found;
    return { ...found, low: Math.min(found.low, found.value), high: Math.max(found.high, found.value) };
  }

  /** The empty margin that leaves a measure undefined. */
  function emptyMargin(name, cells, setting) {
    const moves = DATA.measures[name].moves;
    const there = shares(cells, setting);
    const reweighted = moves && !Number.isNaN(toFloat(margin("total", there)));
    const first = reweighted || !moves ? [DATA.denominators[name] ?? "positive"] : [];
    return [...first, ...Object.keys(DATA.empty)].find((m) => toFloat(margin(m, reweighted ? there : cells)) === 0);
  }

  return {
    CELLS,
    cellsOf,
    rateCells,
    reweight,
    value,
    amongDecided,
    tabulated,
    precision,
    carried,
    people,
    estimate,
    emptyMargin,
  };
})();
