// `edgebert/worker` in a browser.
import { download } from "./download.js";
import type { ModelOn } from "./model.js";
import type { RedactorOn } from "./redactor.js";
import { loadInWorker, type Start } from "./remote.js";
import type { LoadOptions, Source } from "./types.js";

export * from "./types.js";
export type Model = ModelOn<true>;
export type Redactor = RedactorOn<true>;

const start: Start = (onReply, onCrash) => {
  const worker = new Worker(new URL("./thread.js", import.meta.url), { type: "module" });
  worker.addEventListener("message", (event) => onReply(event.data));
  worker.addEventListener("error", onCrash);
  return {
    post: (order, transfer) => worker.postMessage(order, transfer),
    newFlag() {
      const token = URL.createObjectURL(new Blob()); // see thread.ts
      return { token, raise: () => URL.revokeObjectURL(token) };
    },
    terminate: () => worker.terminate(),
  };
};

/** Opens a .ebert file in a worker of its own. Each call gives a promise, and takes a `signal`. */
export async function load(source: Source, options: LoadOptions = {}): Promise<Model> {
  return loadInWorker(start, download, source, options);
}
