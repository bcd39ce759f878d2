// The example: a public health survey stands in for a hospital, and a later one for a laboratory.

import { request } from "./api.js";

export const EXAMPLE = { dataset: "example", population: "Example: adults and teenagers of NHANES 2009 to 2016" };

export const isExample = ({ population }) => population === EXAMPLE.population;

export const exampleFile = async (name) => new File([await (await request(`static/${name}`)).blob()], name);
