// The service's notices, in which each option goes by the name of its control.

import { counted } from "./format.js";

const CONTROLS = {
  adapt: "“Find intervals”",
  all_columns: "“Tick all”",
  approval: "“Make its fits drafts”",
  bounds: "“Lowest” and “Highest”",
  by: "“Groups”",
  center: "the center",
  column: "the choice of tests",
  columns: "the choice of columns",
  convert: "a “Factor”",
  coverage: "“Covering”",
  dataset: "“Dataset”",
  decimal: "“Decimal mark”",
  encoding: "“Encoding”",
  epsilon: "“Epsilon”",
  exclude: "“Leave out rows”",
  fit: "“Share”",
  given: "the group",
  header_row: "“Header row”",
  issuer: "“Issuer”",
  accepted_only: "“Leave out the lines that are not accepted”",
  override: "entry under “Approve other limits for a line”",
  reason: "reason",
  force: "`denshare models --delete --force`",
  keep_all: "“Keep results that look like errors”",
  labels: "“Other spellings”",
  limit_epsilon: "“Limit”",
  limits: "“Other limits”",
  list_centers: "“Start”",
  long: "“A long table”",
  max_rows_per_person: "“Rows used per person”",
  missing: "“No result”",
  name: "“Name”",
  over: "“Limits by age, or by another column”",
  person: "“Person column”",
  population: "“Population”",
  resolution: "“Step”",
  routine: "“Routine results”",
  healthy: "“Of healthy people”",
  age: "“Ages from dates”",
  date_order: "“Order in dates”",
  round: "“Round the limits”",
  rows: "“Rows of records”",
  send_key: "“Key”",
  set_limit: "“Budgets”",
  sheet: "“Sheet”",
  source: "“From”",
  source_name: "“Its name at the source”",
  units: "“Unit”",
  where: "“Use only some rows”",
  y: "“Each row holds”",
};

const leftOutBy = ({ name, count }) => `Left out by the condition on ${name}: ${counted(count, "row")}.`;

// In place of the sentences that say what to type in a program.
const OWN = {
  codes_as_edges: ({ name }) => `The values of ${name} seem to be codes. Make its groups categories, not bands.`,
  column_of_ids: (_, column) => `${column} seems to hold ids, not results. Untick it.`,
  date_order_in_doubt: (_, column) =>
    `The dates of ${column} could have the day or the month first. Say which under “Order in dates”.`,
  factor_reversed: ({ given, theirs, inverse }, column) =>
    `The factor ${given} for ${column} seems to be the wrong way round. It takes a value from ${theirs} to your unit, ` +
    `so try ${Number(inverse.toPrecision(4))}. If it is right, convert the values yourself.`,
  fhir_gender: ({ text }) => `Say what ${text} stands for, under “Your own codes, and LOINC”.`,
  json_for_table: () => "That file is not a table. Choose one from Excel, or a CSV, TSV or Parquet file.",
  key_needed: () => "This service needs a key.",
  ledger_moved: () =>
    "The dataset has been charged since you checked, perhaps for this very fit, so nothing more was spent. " +
    "Look for the center under “Start”. If it is not there, check again.",
  long_needs_id: () =>
    "Say which results belong together: choose the “Sample column”, or for groups of patients the “Person column”.",
  no_group_column: (_, column) => `No column is named ${column}. Choose yours under “Which column is which”.`,
  no_known_column: ({ known }) => `No column is named ${known.join(", ")}. Choose yours under “Which column is which”.`,
  no_known_test: ({ known }) => `No test is named ${known.join(", ")}. Choose yours under “Which column is which”.`,
  no_row_in_a_group: () =>
    "No row has both a group and a result. Check that the groups are spelled as in the table, and cover its ages.",
  no_row_of_test: () => "No row holds a result of those tests. Check the “Test column”, and which rows are used.",
  no_such_center: () => "No center has that name. It may have been deleted.",
  no_such_model: () => "No model has that name. It may have been deleted.",
  other_category: ({ name, text, covered, example }, column) =>
    `${column} holds ${text}, and the groups are ${covered}. Type ${example} under “Other spellings of ${name}”, ` +
    "with one of those in place of CATEGORY, or leave such rows out with “Use only some rows”.",
  other_columns: ({ kind, columns }) => `The ${kind} of that name is of ${columns.join(", ")}. Choose another name.`,
  other_unit: ({ name, yours, theirs }) => `${name} needs the “Factor” that takes a value in ${theirs} to ${yours}.`,
  outside_bands: ({ text, name, covered }, column) =>
    `${column} holds ${text}, and the groups cover ${name} ${covered}. Leave such rows out with ` +
    "“Use only some rows”. Among routine results they are skipped.",
  retry_of_cut_off: () => "This fit was cut off, and stays paid for. Check again to pay for a new one.",
  retry_of_deleted: () => "The center that this made has been deleted. Check again to pay for a new one.",
  retry_while_running: () => "This fit is still running. Press again in a while; that costs nothing more.",
  rows_fail_condition: leftOutBy,
  rows_not_picked: leftOutBy,
  scope_for_dataset: () => "A new dataset needs an administrator’s key.",
  scope_needed: ({ scope }) => `Your key does not allow this. Ask whoever runs the service for one with ${scope}.`,
  seems_in_other_unit: ({ theirs, likely, implied }, column) =>
    `${column} seems to be in another unit than ${theirs}: its values are about ${Number(likely.toPrecision(3))} ` +
    `times the usual ones. Give its “Unit” or its exact “Factor”. If they are right as they are, give the factor ${implied}.`,
  smooth_needs_span: (_, column) => `Type where the curve of ${column} starts and then where it ends, such as 0, 18.`,
  test_repeated: (_, __, rows) =>
    `Rows ${rows.slice(0, 2).join(" and ")} give the same test for the same sample. Choose a “Sample column” that ` +
    "tells samples apart, or none.",
  tests_pooled: ({ names }, column) =>
    `${column} seems to hold several tests, which ${names} names. Say so under “A long table”.`,
  text_for_number: ({ text }) =>
    /^(\S*\d\s+){3}/.test(text) && "Several values are on one line. Put each person’s on a line of its own.",
  unit_contradicted: ({ unit, units }, column) =>
    `${column} is headed as in ${unit}, but ${units} gives another unit. Correct one of them.`,
  unit_not_known: (_, column) =>
    `A cell gives ${column} a unit that is not known, and no cell’s text is published. Type its “Unit”. ` +
    "If the cell stands for no result, say so under “No result”.",
  units_pooled: ({ units }, column) =>
    `${column} is in several units, by ${units}. Pick one with “Use only some rows”.`,
};

// The controls that those speak of, and the service's own sentences do not.
const TERMS_ADDED = { fhir_gender: ["gender"], long_needs_id: ["person"] };

export const termsAdded = ({ code }) => TERMS_ADDED[code] ?? [];

export const NOT_A_CENTER = "That file is not a center. Choose the one that the source downloaded.";

// The service passes on what its validator says of a value. The first that matches is used.
const FAULTS = [
  [/less than or equal to (\S+)/, "it must be at most $1"],
  [/greater than or equal to (\S+)/, "it must be at least $1"],
  [/less than (\S+)/, "it must be under $1"],
  [/greater than (\S+)/, "it must be above $1"],
  [/at most (\d+) characters/, "it may have at most $1 characters"],
  [/at most (\d+) items/, "give at most $1"],
  [/valid integer/, "type a whole number"],
  [/valid number/, "type a number"],
  [/valid date/, "give a date"],
  [/match pattern/, "it holds a character that is not allowed"],
  [/^/, "it cannot be used as it is"],
];
const MALFORMED = ["malformed", "required_field", "unknown_field"];

function fault(cause) {
  const [pattern, words] = FAULTS.find(([own]) => own.test(cause));
  return words.replace("$1", cause.match(pattern)[1]);
}

const named = (term) => CONTROLS[term.replace("metadata.", "").split(".")[0]];

export function sentence({ code, field, column, rows, values, parts }) {
  const own = Object.hasOwn(OWN, code) && OWN[code](values, column, rows);
  if (own) return own;
  if (MALFORMED.includes(code) && /^center\b/.test(field)) return NOT_A_CENTER;
  const worded = (part) => (part.term ? (named(part.term) ?? part.term.replaceAll("_", " ")) : part);
  const text = code === "malformed" ? fault(values.cause) : parts.map(worded).join("");
  const whole = field && named(field) ? `${named(field)}: ${text}` : text;
  return `${whole[0].toUpperCase()}${whole.slice(1)}.`;
}

export const sentences = (notices) => [...new Set(notices.map(sentence))].join(" ");
