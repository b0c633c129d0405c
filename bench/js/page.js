import { ours, race, theirs } from "./race.js";

const open = {
  ours: async (model) => ours(await import("./edgebert/index.js"), model),
  async theirs(model) {
    const peer = await import("./node_modules/@huggingface/transformers/dist/transformers.min.js");
    const engine = new URL("node_modules/onnxruntime-web/dist/ort-wasm-simd-threaded", location);
    Object.assign(peer.env, {
      allowLocalModels: true,
      allowRemoteModels: false,
      localModelPath: "/",
      useBrowserCache: false,
      useWasmCache: false,
    });
    peer.env.backends.onnx.wasm.wasmPaths = { mjs: `${engine}.mjs`, wasm: `${engine}.wasm` };
    peer.env.backends.onnx.wasm.numThreads = 1;
    return theirs(peer, model, { device: "wasm" });
  },
};

export async function firstAnswer(name, model, text) {
  await (await open[name](model))(text);
  return performance.now();
}

export async function races(model, cases) {
  const runners = { ours: await open.ours(model), theirs: await open.theirs(model) };
  const found = [];
  for (const [texts, warmUp] of cases) found.push(await race(runners, texts, warmUp));
  return found;
}

export async function answers(reviews, news) {
  const { load } = await import("./edgebert/index.js");
  const [classifier, tagger] = [await load("sst2.ebert"), await load("ner.ebert")];
  const predictions = classifier.classifyBatch(reviews);
  return [
    tagger.info.kernels,
    predictions.map(({ score }) => score),
    predictions.map(({ label }) => label),
    tagger.tagBatch(news).map((found) => found.map(({ label, text }) => [label, text])),
    tagger.redactBatch(news),
  ];
}
