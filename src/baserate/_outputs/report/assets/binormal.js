// The equal-variance binormal curve through one point. The rates can be dragged, so Python cannot supply it.
const Binormal = (() => {
  const density = (z) => Math.exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);

  /** The normal distribution function: a series near the middle, and Laplace's continued fraction in the tails. */
  function cumulative(z) {
    const size = Math.abs(z);
    if (size < 2.5) {
      let sum = z;
      for (let n = 3, term = z; n < 80; n += 2) sum += term *= (z * z) / n;
      return 0.5 + density(z) * sum;
    }
    let rest = size;
    for (let n = 80; n > 0; n--) rest = size + n / rest;
    return z < 0 ? density(z) / rest : 1 - density(z) / rest;
  }

  function quantile(share) {
    if (share > 0.5) return -quantile(1 - share);
    let [low, high] = [-40, 0];
    for (let i = 0; i < 64; i++) {
      const middle = (low + high) / 2;
      [low, high] = cumulative(middle) < share ? [middle, high] : [low, middle];
    }
    return high;
  }

  const STEP = 0.05;
  const NODES = Array.from({ length: 401 }, (_, i) => 10 - i * STEP);
  const RECALL = NODES.map((z) => cumulative(-z));
  let last = {};

  /** Null where a rate is 0, 1 or undefined, which fixes no curve. */
  function through(sensitivity, specificity) {
    if (![sensitivity, specificity].every((rate) => rate > 0 && rate < 1)) return null;
    const separation = quantile(sensitivity) + quantile(specificity);
    if (separation === last.separation) return last;
    const fpr = NODES.map((z) => cumulative(-z - separation));
    const averagePrecision = (p) =>
      Math.min(
        1,
        NODES.reduce((sum, z, i) => sum + STEP * density(z) * Measures.precision(RECALL[i], fpr[i], p), 0),
      );
    last = {
      separation,
      outline: { fpr, recall: RECALL },
      rocArea: cumulative(separation / Math.SQRT2),
      averagePrecision,
    };
    return last;
  }

  return { through };
})();
