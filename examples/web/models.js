// The page's worker. It holds one model for each task.
//
// "edgebert/worker" would spare an app this file. But it starts a worker for each model, which
// fetches its script, and this page opens a dropped file with no request at all.
import { load } from "./edgebert/index.js";

const models = {};
let redactor;

function timed(work) {
  const start = performance.now();
  try {
    return { value: work(), milliseconds: performance.now() - start };
  } catch (error) {
    return { error: error.message };
  }
}

const calls = {
  async open(source, report) {
    const model = await load(source, { onProgress: report });
    const { task } = model.info;
    if (task === "tagging") redactor = undefined;
    models[task]?.close();
    models[task] = model;
    return model.info;
  },

  analyse({ text, mapping }) {
    const { tagging, classification, embedding } = models;
    // Each version of the text gets a new redactor, or half-typed names would use up numbers.
    redactor?.close();
    redactor = tagging?.redactor({ mapping });
    return {
      entities: tagging && timed(() => tagging.tag(text)),
      redacted:
        tagging && timed(() => ({ text: redactor.redact(text), mapping: redactor.mapping })),
      labels: classification && timed(() => classification.classify(text)),
      vector: embedding && timed(() => embedding.embed(text).vector),
    };
  },

  restore: (reply) => redactor?.restore(reply) ?? "",
};

addEventListener("message", async ({ data: { name, argument }, ports: [port] }) => {
  try {
    const value = await calls[name](argument, (progress) => port.postMessage({ progress }));
    port.postMessage({ value });
  } catch (error) {
    port.postMessage({ error: error.message });
  }
});
