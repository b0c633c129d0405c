// node run-cases.js FOLDER checks the reference cases, and prints the kernels that ran each model.
import { readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { load } from "edgebert";
import { checkCases } from "./cases.js";

const folder = process.argv[2];
const cases = JSON.parse(readFileSync(join(folder, "cases.json"), "utf8"));
const kernels = await checkCases(cases, (name) => load(join(folder, name)));
writeSync(1, JSON.stringify(kernels)); // under Wine, console.log cannot write to a pipe
