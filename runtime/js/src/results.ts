// Read each kind of result from a reply.
import type { Reader } from "./messages.js";
import type { Embedding, Entity, Info, Match, Prediction } from "./types.js";

export interface Description {
  info: Info;
  labels: readonly string[];
}

function camelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

export function readDescription(reader: Reader): Description {
  const [task, problem, kernels, json] = [
    reader.text(),
    reader.text(),
    reader.text(),
    reader.text(),
  ];
  const facts = Object.entries(JSON.parse(json)).map(([name, value]) => [camelCase(name), value]);
  const checked = { task, problem: problem || null, kernels, maxLength: reader.count() };
  return {
    info: Object.freeze({ ...Object.fromEntries(facts), ...checked }),
    labels: Object.freeze(reader.list(() => reader.text())),
  };
}

export function readPrediction(reader: Reader, { info, labels: names }: Description): Prediction {
  const [label, score] = [reader.text(), reader.real()];
  const outputs = names.map((name) => [name, reader.real(), reader.real()] as const);
  const labels = reader.list(() => reader.text());
  const [familiarity, outOfScope, truncated] = [reader.real(), reader.flag(), reader.flag()];
  const [start, end] = [reader.count(), reader.count()];
  return {
    label,
    score,
    scores: Object.fromEntries(outputs.map(([name, probability]) => [name, probability])),
    labels,
    value: info.problem === "regression" ? score : null,
    logits: outputs.map(([, , logit]) => logit),
    familiarity: familiarity < 0 ? null : familiarity,
    outOfScope: familiarity < 0 ? null : outOfScope,
    truncated,
    start: end ? start : null,
    end: end || null,
  };
}

export function readMatch(reader: Reader, texts: readonly string[]): Match {
  const index = reader.count();
  return { index, text: texts[index] as string, score: reader.real(), truncated: reader.flag() };
}

export function readEmbedding(reader: Reader): Embedding {
  return { vector: reader.floats(), truncated: reader.flag() };
}

export function readEntities(reader: Reader, text: string): Entity[] {
  return reader.list(() => {
    const [label, score, start, end] = [
      reader.text(),
      reader.real(),
      reader.count(),
      reader.count(),
    ];
    return { text: text.slice(start, end), label, score, start, end };
  });
}
