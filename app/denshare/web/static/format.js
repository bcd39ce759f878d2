// Numbers and times as text.

const formatted = (value, options) => new Intl.NumberFormat("en", options).format(value).replace("-", "−");

/** `value` down to the decimal place of `step`, so that numbers which stand together read alike. */
export function toStep(value, step) {
  const place = Math.floor(Math.log10(step) + 1e-9);
  if (!Number.isFinite(place)) return figure(value);
  if (Math.abs(value) < 10 ** place / 2) return "0";
  if (place > -7 && place < 6) {
    const digits = Math.max(0, -place);
    return formatted(value, { minimumFractionDigits: digits, maximumFractionDigits: digits });
  }
  const digits = Math.floor(Math.log10(Math.abs(value))) - place;
  return value
    .toExponential(Math.min(Math.max(digits, 0), 16))
    .replace("e+", "e")
    .replaceAll("-", "−");
}

export const figure = (value) => formatted(value, { maximumSignificantDigits: 3 });

export const counted = (count, noun) => `${formatted(count)} ${noun}${count === 1 ? "" : "s"}`;

export const when = (moment) => new Date(moment).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
