// Reading what is typed into a box, and writing a share so that it fits one.
const Typed = (() => {
  const LONGEST = 8;
  // Full-width signs become their narrow twins. Superscripts stay as they are: 10² is not 102.
  const narrow = (text) =>
    text
      .replace(/[！-～　]/g, (sign) => sign.normalize("NFKC"))
      .replaceAll("−", "-")
      .replace("∞", "inf");
  // A space between digits stays, and so is refused: "1 1/2" is not 11/2.
  const tidy = (text) =>
    narrow(text)
      .trim()
      .replace(/\s*([/%])\s*/g, "$1");
  // A comma or a space is accepted only where it can be nothing but a thousands separator.
  const ungrouped = (text) => (/^[1-9]\d{0,2}([,\s]\d{3})+$/.test(text) ? text.replace(/\D/g, "") : text);

  /** `0.01`, `1%` or `1/100`, or else NaN. A bare number above 1 can only be a percentage; a bare 1 could be either. */
  function share(typed) {
    const text = tidy(typed).replace(/^≈\s*/, "");
    const pieces = text.replace(/%$/, "").split("/");
    const parts = pieces.map((piece, i) => Exact.ofText(i ? ungrouped(piece) : piece));
    const bare = !/[%/]/.test(text);
    if (parts.length > 2 || parts.includes(null) || (bare && Number(text) === 1)) return NaN;
    const inPercent = text.endsWith("%") || (bare && Number(text) > 1);
    const found = Exact.toFloat(Exact.apply("/", parts[0], Exact.apply("*", parts[1] ?? 1, inPercent ? 100 : 1)));
    return found >= 0 && found <= 1 ? found : NaN;
  }

  function number(typed) {
    const text = ungrouped(tidy(typed));
    if (/^-?inf$/.test(text)) return text === "inf" ? Infinity : -Infinity;
    return Exact.ofText(text) ? Number(text) : NaN;
  }

  /** In percent with every digit, or if those would not fit, rounded and marked so. */
  function ofShare(x) {
    const [digits, power] = x.toExponential().split("e");
    const text = `${Number(`${digits}e${Number(power) + 2}`)}%`;
    return text.length <= LONGEST && share(text) === x ? text : `≈${Numbers.percent(x)}`;
  }

  /** A number below 1 with no sign: in a box that shows percent, it may have been meant so. */
  const bareShare = (typed) =>
    number(typed) > 0 && number(typed) < 1 ? { typed: tidy(typed), p: share(typed) } : null;
  const alike = (a, b) => tidy(a).toLowerCase() === tidy(b).toLowerCase();
  const ofNumber = (typed) => ungrouped(tidy(typed)).replace(/^\+/, "");

  return { share, bareShare, number, ofShare, ofNumber, alike };
})();
