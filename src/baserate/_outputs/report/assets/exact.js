// Arithmetic on fractions and floats alike, as in Python. Fractions keep a perfect test at 1 and a useless one at 0.
const Exact = (() => {
  const isFraction = (x) => typeof x === "object";
  const fraction = (top, bottom = 1n) => (bottom < 0n ? { top: -top, bottom: -bottom } : { top, bottom });
  const magnitude = (n) => (n < 0n ? -n : n);

  function ofFloat(x) {
    if (!Number.isFinite(x)) return x;
    let halvings = 0n;
    for (; !Number.isInteger(x); halvings++) x *= 2;
    return fraction(BigInt(x), 1n << halvings);
  }

  /** Decimal text as a fraction, or null. */
  function ofText(text) {
    const match = /^([+-]?)(\d*)\.?(\d*)(?:e([+-]?\d{1,3}))?$/i.exec(text);
    if (!match || !(match[2] + match[3])) return null;
    const digits = BigInt(match[1] + match[2] + match[3]);
    const power = Number(match[4] ?? 0) - match[3].length;
    return power < 0 ? fraction(digits, 10n ** BigInt(-power)) : fraction(digits * 10n ** BigInt(power));
  }

  /** A given number as its shortest decimal, which is what its user wrote. */
  const ofGiven = (x) => ofText(String(x));

  function toFloat(x) {
    if (!isFraction(x)) return x;
    if (x.top === 0n) return 0;
    const size = magnitude(x.top);
    const shift = 72 + 4 * (x.bottom.toString(16).length - size.toString(16).length);
    const [top, bottom] = shift > 0 ? [size << BigInt(shift), x.bottom] : [size, x.bottom << BigInt(-shift)];
    // The last bit records any remainder, so that the one rounding goes the right way.
    const quotient = Number((top / bottom) | (top % bottom ? 1n : 0n));
    return (x.top < 0n ? -quotient : quotient) * 2 ** -(shift >> 1) * 2 ** -(shift - (shift >> 1));
  }

  const onFloats = {
    "+": (a, b) => a + b,
    "-": (a, b) => a - b,
    "*": (a, b) => a * b,
    "/": (a, b) => a / b,
    "^": (a, b) => (b === 0.5 ? Math.sqrt(a) : a ** b),
  };
  const onFractions = {
    "+": (a, b) => fraction(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom),
    "-": (a, b) => fraction(a.top * b.bottom - b.top * a.bottom, a.bottom * b.bottom),
    "*": (a, b) => fraction(a.top * b.top, a.bottom * b.bottom),
    "/": (a, b) => (b.top === 0n ? Math.sign(Number(a.top)) / 0 : fraction(a.top * b.bottom, a.bottom * b.top)),
  };

  function apply(sign, a, b) {
    if (!isFraction(a) && !isFraction(b)) return onFloats[sign](a, b);
    const [left, right] = [a, b].map((x) => (Number.isInteger(x) ? ofFloat(x) : x));
    if (isFraction(left) && isFraction(right) && onFractions[sign]) return onFractions[sign](left, right);
    return onFloats[sign](toFloat(a), toFloat(b));
  }

  /** A formula that Python traced: a name, a number, or [sign, left, right]. */
  function evaluate(tree, values) {
    if (typeof tree === "string") return values[tree];
    if (typeof tree === "number") return tree;
    return apply(tree[0], evaluate(tree[1], values), evaluate(tree[2], values));
  }

  /** The digits of |x| times 10 to the `decimals`, a tie going to the even one. `toFixed` sends ties up. */
  function roundedDigits(x, decimals) {
    const { top, bottom } = ofFloat(Math.abs(x));
    const scaled = top * 10n ** BigInt(decimals);
    const [whole, twice] = [scaled / bottom, 2n * (scaled % bottom)];
    return String(twice > bottom || (twice === bottom && whole % 2n) ? whole + 1n : whole);
  }

  return { fraction, ofFloat, ofText, ofGiven, toFloat, apply, evaluate, roundedDigits };
})();
