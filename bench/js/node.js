import { readFileSync } from "node:fs";
import * as peer from "@huggingface/transformers";
import * as edgebert from "./edgebert/node/index.js";
import { ours, race, theirs } from "./race.js";

const [model, cases] = JSON.parse(readFileSync(0, "utf8"));
Object.assign(peer.env, { allowRemoteModels: false, localModelPath: "." });
const runners = {
  ours: await ours(edgebert, model),
  theirs: await theirs(peer, model, { session_options: { intraOpNumThreads: 1 } }),
};
const found = [];
for (const [texts, warmUp] of cases) found.push(await race(runners, texts, warmUp));
console.log(JSON.stringify(found));
