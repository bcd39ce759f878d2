// The example: a public health survey stands in for a hospital, and a later one for a laboratory.

import { request } from "./api.js";

export const EXAMPLE = { dataset: "example", population: "Example: adults and teenagers of NHANES 2009 to 2016" };

const routineFrom = (comparison) => ({
  text: "Try the example’s export",
  file: "export.csv",
  routine: "true",
  conditions: [
    ["Ward", "!=", "ITU"],
    ["Taken", comparison, "2026-04-01"],
  ],
});
const volunteersIn = (file) => ({ text: "Try the example’s volunteers", file });

/** The laboratory adapts to one month, and verifies on the next. */
export const EXAMPLE_ROWS = {
  adapt: [routineFrom("<"), volunteersIn("volunteers.csv")],
  verify: [routineFrom(">="), volunteersIn("verification.csv")],
  flag: [{ text: "Try the example’s rows", file: "today.csv" }],
};

export const isExample = ({ population }) => population === EXAMPLE.population;

export const exampleFile = async (name) => new File([await (await request(`static/${name}`)).blob()], name);
