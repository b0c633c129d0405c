// Checks the cases of tests/packages/reference.py, in Node or in a page.

function compare(found, expected, tolerance, path) {
  let fits = found === expected;
  if (typeof expected === "number") {
    fits = typeof found === "number" && Math.abs(found - expected) <= tolerance;
  } else if (expected && typeof expected === "object") {
    fits = found && (!Array.isArray(expected) || found.length === expected.length);
    for (const key of fits ? Object.keys(expected) : []) {
      compare(found[key], expected[key], tolerance, `${path}.${key}`);
    }
  }
  if (!fits)
    throw new Error(`${path} is ${JSON.stringify(found)}, not ${JSON.stringify(expected)}`);
}

async function each(texts, call) {
  return Promise.all(texts.map(call));
}

async function answer(model, { call, texts, options }) {
  if (call === "info") return { ...model.info, labels: model.labels };
  if (call === "rerank") return model.rerank(texts[0], texts.slice(1), options);
  if (call.endsWith("Batch") || call === "redactions") return model[call](texts, options);
  if (call !== "redactor") return each(texts, (text) => model[call](text, options));
  const redactor = await model.redactor(options);
  const redacted = await each(texts, (text) => redactor.redact(text));
  const restored = await each(redacted, (text) => redactor.restore(text));
  return { redacted, restored, mapping: await redactor.mapping };
}

/** `open` loads a model by its file's name. Gives the kernels that ran each. */
export async function checkCases(cases, open) {
  const kernels = {};
  for (const name of new Set(cases.map((one) => one.model))) {
    const opening = open(name);
    for (const one of cases.filter(({ model }) => model === name)) {
      const path = `${name}, ${one.call} with ${JSON.stringify(one.options)}: the answer`;
      const found = await opening
        .then((model) => answer(model, one))
        .catch((error) => {
          if (!one.error) throw error;
          return error.code;
        });
      compare(found, one.error ?? one.expected, one.tolerance, path);
    }
    const model = await opening.catch(() => {});
    if (model) kernels[name] = model.info.kernels;
    model?.close();
  }
  return kernels;
}
