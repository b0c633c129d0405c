// This only has to compile, against the installed package.
import { EdgeBertError, type Entity, load, type Model } from "edgebert";
import { load as loadInWorker } from "edgebert/worker";

const { signal } = new AbortController();
using model: Model = await load("ner.ebert", { onProgress: ({ loaded }) => loaded.toFixed() });
export const entities: Entity[] = model.tag("Ada", { unit: "window" });
export const mapping: Record<string, string> = model.redactor({ labels: ["PER"] }).mapping;
// @ts-expect-error: only a worker's calls take a signal
model.tag("Ada", { signal });
// @ts-expect-error: an option of another call
model.embed("Ada", { labels: ["PER"] });

const remote = await loadInWorker(new Uint8Array());
export const vector: Promise<Float32Array> = remote
  .embed("Ada", { signal })
  .then((one) => one.vector);
export const isOurs = (error: unknown) => error instanceof EdgeBertError && error.code === "CLOSED";
