// What bench/javascript.py times, in a page and in Node. `peer` is Transformers.js.

export async function ours(edgebert, model) {
  const opened = await edgebert.load(model.file, { threads: 1 });
  const run = model.embeds ? (text) => opened.embed(text).vector : (text) => opened.classify(text);
  return Object.assign(run, { kernels: opened.info.kernels });
}

export async function theirs(peer, model, settings) {
  const task = model.embeds ? "feature-extraction" : "text-classification";
  const pipeline = await peer.pipeline(task, model.folder, { dtype: "q8", ...settings });
  if (!model.embeds) return async (text) => (await pipeline(text))[0];
  return async (text) => (await pipeline(text, { pooling: "mean", normalize: true })).data;
}

// Each takes each text in turn, and they swap places. Gives their milliseconds, and their answers.
export async function race(runners, texts, warmUp) {
  const names = Object.keys(runners);
  const found = Object.fromEntries(names.map((name) => [name, { times: [], answers: [] }]));
  for (const [at, text] of [...texts.slice(0, warmUp), ...texts].entries()) {
    for (const name of names.reverse()) {
      const start = performance.now();
      const answer = await runners[name](text);
      if (at < warmUp) continue;
      found[name].times.push(performance.now() - start);
      found[name].answers.push(answer.label ?? Array.from(answer));
    }
  }
  return { ...found, kernels: runners.ours.kernels };
}
