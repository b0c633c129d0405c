// The worker's script, in Node.
import { parentPort } from "node:worker_threads";
import { serve } from "../serve.js";
import { nodeLibrary } from "./library.js";

// Every call is watched, since that is also how the native library sees the worker terminated.
function watch(token: unknown): () => boolean {
  return () => token !== undefined && Atomics.load(token as Int32Array, 0) !== 0;
}

parentPort?.on(
  "message",
  serve(nodeLibrary(), watch, (reply, transfer) => parentPort?.postMessage(reply, transfer)),
);
