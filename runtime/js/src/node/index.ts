// `edgebert` in Node and Electron.
import { LocalChannel } from "../channel.js";
import type { Model } from "../index.js";
import { open } from "../model.js";
import type { LoadOptions, Source } from "../types.js";
import { locate } from "./files.js";
import { nodeLibrary } from "./library.js";

export type { Model, Redactor } from "../index.js";
export * from "../types.js";

/** Opens a .ebert file. Its calls run on this thread; "edgebert/worker" runs them on another. */
export async function load(source: Source, options: LoadOptions = {}): Promise<Model> {
  const { signal, onProgress, ...rest } = options;
  const [library, file] = await Promise.all([nodeLibrary(), locate(source, options)]);
  signal?.throwIfAborted();
  return open(new LocalChannel(library), file, rest);
}
