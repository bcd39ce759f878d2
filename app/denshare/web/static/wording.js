// The service's answers in plain words.

import { counted, figure, percent } from "./format.js";

const STRONG_EPSILON = 2;
const CONTROLS = {
  adapt: "“Adapt”",
  all_columns: "the command line’s --all-columns",
  bounds: "“Lowest” and “Highest”",
  columns: "the choice of columns",
  convert: "a factor under “Other units”",
  decimal: "“Decimal mark”",
  fit: "“Fit the center”",
  header_row: "“Header row”",
  keep_all: "the command line’s --keep-all",
  long: "the command line’s --long",
  max_rows_per_person: "“Rows used per person”",
  missing: "“No result”",
  person: "“Person column”",
  resolution: "“Step”",
  rows: "“Rows of records”",
  send_key: "“Key”",
  set_limit: "the operator’s help",
  source_name: "“Its name at the source”",
  where: "“Only rows with”",
};

export function guarantee({ epsilon, delta, unit }) {
  if (!epsilon) return "None. This is a curve that its owner chose to publish.";
  const meaning =
    epsilon <= STRONG_EPSILON
      ? `So the center describes the population, and says little about any ${unit} in it.`
      : "That is a weak guarantee; a smaller epsilon gives a stronger one.";
  return (
    `Adding or removing any one ${unit} changes the chance of any outcome by at most a factor of ` +
    `${figure(Math.exp(epsilon))} (epsilon ${epsilon}), plus 1 in ${figure(1 / delta)} (delta). ${meaning}` +
    (unit === "row" ? " A person with several rows is protected less, unless you name the person column." : "")
  );
}

export function centerInBrief({ name, version, columns, privacy, metadata }) {
  const named = columns.map((column, at) => (metadata.units?.[at] ? `${column} (${metadata.units[at]})` : column));
  const size = privacy.noisy_rows ? `about ${figure(privacy.noisy_rows)} rows at ` : "";
  return [
    `${name}, version ${version}`,
    named.join(", "),
    privacy.epsilon ? `${size}epsilon ${privacy.epsilon}` : "a published curve, with no privacy guarantee",
    metadata.issuer,
    metadata.population,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function costInWords({ new_dataset, limit_epsilon, spent_epsilon, spent_epsilon_after, releases_left }) {
  const change = `from ${figure(spent_epsilon)} to ${figure(spent_epsilon_after)}`;
  if (!releases_left)
    return `This fit would take spending ${change}, past the limit of ${limit_epsilon}. Lower epsilon.`;
  return (
    `${new_dataset ? "A new dataset. " : ""}A fit takes spending ${change}, of a limit of ${limit_epsilon}. ` +
    `That leaves room for ${counted(releases_left - 1, "more fit")} like it.`
  );
}

/** A notice of the service's, in which each field goes by the name of its control. */
export function sentence({ field, parts }) {
  const named = (term) => CONTROLS[term] ?? term.replaceAll("_", " ");
  const text = parts.map((part) => (part.term ? named(part.term) : part)).join("");
  const whole = field && field !== "x" ? `${named(field)}: ${text}` : text;
  return `${whole[0].toUpperCase()}${whole.slice(1)}.`;
}

export function readingInWords({ rows_used, first_row, last_row, columns, notices }) {
  const starts = columns.filter(({ first_values }) => first_values).map(({ name, first_values }) => `${name} starts ${first_values.join(", ")}.`);
  const used = `Used ${counted(rows_used, "row")}, from row ${first_row} to ${last_row}.`;
  return [used, ...starts, ...notices.map(sentence)].join(" ");
}

export function unusualness({ columns, flags, p_value: [p], percentile, top_column: [culprit] }) {
  const outside = columns.filter((column) => flags[column][0]);
  const side = (column) => (flags[column][0] === "L" ? "below" : "above");
  const sides = outside.map((column) => (columns.length > 1 ? `${column} is ${side(column)}` : side(column)));
  const heading = `${sides.join(", ") || "inside"} the 95% interval.`;
  const rarity = p < 0.01 ? "Very unusual: rarer" : p < 0.05 ? "Unusual: rarer" : "Rarer";
  const place =
    columns.length === 1
      ? `Lower values make up ${percent(percentile[0] / 100)}.`
      : `The most surprising column is ${culprit}.`;
  const start = columns.length > 1 && outside.length ? heading[0] : heading[0].toUpperCase();
  return [start + heading.slice(1), `${rarity} values make up ${percent(p)} of the population. ${place}`];
}
