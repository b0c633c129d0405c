// `edgebert` in a browser.
import { LocalChannel } from "./channel.js";
import { download, fetchBytes } from "./download.js";
import { type ModelOn, open } from "./model.js";
import type { RedactorOn } from "./redactor.js";
import type { LoadOptions, Source } from "./types.js";
import { wasmLibrary } from "./wasm.js";

export * from "./types.js";
export type Model = ModelOn<false>;
export type Redactor = RedactorOn<false>;

/** Opens a .ebert file. Its calls run on this thread; "edgebert/worker" runs them on another. */
export async function load(source: Source, options: LoadOptions = {}): Promise<Model> {
  const { signal, onProgress, ...rest } = options;
  const [library, file] = await Promise.all([wasmLibrary(fetchBytes), download(source, options)]);
  signal?.throwIfAborted();
  return open(new LocalChannel(library), file, rest);
}
