// `edgebert/worker` in Node and Electron.
import { Worker } from "node:worker_threads";
import { loadInWorker, type Start } from "../remote.js";
import type { LoadOptions, Source } from "../types.js";
import type { Model } from "../worker.js";
import { locate } from "./files.js";

export * from "../types.js";
export type { Model, Redactor } from "../worker.js";

const start: Start = (onReply, onCrash) => {
  // The app's own flags, such as --input-type, may not suit this script.
  const worker = new Worker(new URL("./thread.js", import.meta.url), { execArgv: [] });
  worker.on("message", (reply) => {
    worker.unref(); // an idle model does not keep the process alive
    onReply(reply);
  });
  worker.on("error", onCrash).on("exit", onCrash);
  return {
    post(order, transfer) {
      worker.ref();
      worker.postMessage(order, transfer);
    },
    newFlag() {
      const token = new Int32Array(new SharedArrayBuffer(4));
      return { token, raise: () => Atomics.store(token, 0, 1) };
    },
    terminate: () => worker.terminate(),
  };
};

/** Opens a .ebert file in a worker of its own. Each call gives a promise, and takes a `signal`. */
export async function load(source: Source, options: LoadOptions = {}): Promise<Model> {
  return loadInWorker(start, locate, source, options);
}
