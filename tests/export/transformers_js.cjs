// Run an export's reference texts through Transformers.js, and print its ids and results.
const fs = require("node:fs");
const path = require("node:path");
const { env, pipeline } = require("@huggingface/transformers");

async function main(folder, task, extraTexts) {
  env.allowRemoteModels = false;
  const run = await pipeline(task, folder);
  const { cases } = JSON.parse(fs.readFileSync(path.join(folder, "reference.json")));
  const found = { cases: [], extra: [] };
  for (const { text, pair } of cases) {
    const inputs = run.tokenizer(text, { text_pair: pair, truncation: true });
    const { logits } = await run.model(inputs);
    found.cases.push({
      input_ids: Array.from(inputs.input_ids.data, Number),
      logits: logits.tolist()[0],
    });
  }
  for (const text of JSON.parse(fs.readFileSync(extraTexts))) {
    found.extra.push(await run(text));
  }
  console.log(JSON.stringify(found));
}

main(...process.argv.slice(2));
