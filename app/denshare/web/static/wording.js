// The service's notices, in which each option goes by the name of its control.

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
  routine: "“routine results”",
  healthy: "“Of healthy people”",
  age: "“Ages from dates”",
  date_order: "“Order in dates”",
  rows: "“Rows of records”",
  send_key: "“Key”",
  set_limit: "“Budgets”",
  sheet: "“Sheet”",
  source: "“From”",
  source_name: "“Its name at the source”",
  units: "“Unit”",
  where: "“Only rows with”",
  y: "“Each row holds”",
};

// In place of the sentences that say what to type in a program.
const OWN = {
  codes_as_edges: ({ name }) => `The values of ${name} seem to be codes. Make its groups categories, not bands.`,
  key_needed: () => "This service needs a key.",
  ledger_moved: () =>
    "The dataset has been charged since you checked, perhaps for this very fit, so nothing more was spent. " +
    "Look for the center under “Start”. If it is not there, check again.",
  no_such_center: () => "No center has that name. It may have been deleted.",
  no_such_model: () => "No model has that name. It may have been deleted.",
  other_category: ({ name, text, covered, example }, column) =>
    `${column} holds ${text}, and the groups are ${covered}. Type ${example} under “Other spellings of ${name}”, ` +
    "with one of those in place of CATEGORY, or leave such rows out with “Only rows with”.",
  other_columns: ({ kind, columns }) => `The ${kind} of that name is of ${columns.join(", ")}. Choose another name.`,
  other_unit: ({ name, yours, theirs }) =>
    `Your ${name} is in ${yours}, which cannot be converted from ${theirs}. ` +
    `Give its “Factor”: a value in ${theirs} times the factor is that value in ${yours}.`,
  retry_of_cut_off: () => "This fit was cut off, and stays paid for. Check again to pay for a new one.",
  retry_of_deleted: () => "The center that this made has been deleted. Check again to pay for a new one.",
  retry_while_running: () => "This fit is still running. Press again in a while; that costs nothing more.",
  scope_for_dataset: () => "A new dataset needs an administrator’s key.",
  scope_needed: ({ scope }) => `Your key does not allow this. Ask whoever runs the service for one with ${scope}.`,
  tests_pooled: ({ names }, column) =>
    `${column} seems to hold several tests, which ${names} names. Say so under “A long table”.`,
};

const named = (term) => CONTROLS[term.replace("metadata.", "").split(".")[0]];

export function sentence({ code, field, column, values, parts }) {
  if (Object.hasOwn(OWN, code)) return OWN[code](values, column);
  const text = parts.map((part) => (part.term ? (named(part.term) ?? part.term.replaceAll("_", " ")) : part)).join("");
  const whole = field && named(field) ? `${named(field)}: ${text}` : text;
  return `${whole[0].toUpperCase()}${whole.slice(1)}.`;
}

export const sentences = (notices) => notices.map(sentence).join(" ");
