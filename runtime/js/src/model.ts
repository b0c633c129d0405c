/// <reference lib="esnext.disposable" preserve="true" />
import type { Abortable, Call, Channel, Result } from "./channel.js";
import { asMapping, asOptions, asPair, asText, asTexts } from "./checks.js";
import { Method, type Reader, type Request } from "./messages.js";
import { RedactorOn } from "./redactor.js";
import {
  type Description,
  readDescription,
  readEmbedding,
  readEntities,
  readMatch,
  readPrediction,
} from "./results.js";
import type {
  ClassifyOptions,
  Embedding,
  EmbedOptions,
  Entity,
  Info,
  Match,
  Prediction,
  RedactOptions,
  RedactorOptions,
  RerankOptions,
  TagOptions,
} from "./types.js";

type Pair = string | null | undefined;
type ReadOne<T> = (reader: Reader, text: string) => T;

/**
 * @internal
 * `file` is a path for the library to read, or the bytes.
 */
export async function open<InWorker extends boolean>(
  channel: Channel<InWorker>,
  file: string | Uint8Array,
  options: object,
): Promise<ModelOn<InWorker>> {
  const source = typeof file === "string" ? { texts: [file] } : { file };
  try {
    const call = { method: Method.open, ...source, options, read: readDescription };
    return new ModelOn(channel, (await channel.run(() => call)) as Description);
  } catch (error) {
    channel.close();
    throw error;
  }
}

/** An open model file. A method that its task does not have throws an `EdgeBertError`. */
export class ModelOn<InWorker extends boolean> {
  readonly info: Info;
  /** A classifier's labels, or a tagger's tags. */
  readonly labels: readonly string[];
  readonly #channel: Channel<InWorker>;

  /** @internal */
  constructor(channel: Channel<InWorker>, { info, labels }: Description) {
    this.#channel = channel;
    this.info = info;
    this.labels = labels;
  }

  /** `pair` is the second text, for a model that compares two. */
  classify(
    text: string,
    options?: ClassifyOptions & { pair?: Pair } & Abortable<InWorker>,
  ): Result<InWorker, Prediction> {
    return this.#channel.run(() => {
      const { pair, ...rest } = asOptions(options);
      const request = { method: Method.classify, seconds: [asPair(pair)], options: rest };
      return forOne(request, text, (reader) => readPrediction(reader, this));
    });
  }

  classifyBatch(
    texts: readonly string[],
    options?: ClassifyOptions & { pairs?: readonly Pair[] | undefined } & Abortable<InWorker>,
  ): Result<InWorker, Prediction[]> {
    return this.#channel.run(() => {
      const { pairs, ...rest } = asOptions(options);
      const seconds = pairs ? asTexts(pairs, asPair) : asTexts(texts, () => null);
      const request = { method: Method.classify, seconds, options: rest };
      return forEach(request, texts, (reader) => readPrediction(reader, this));
    });
  }

  /** The texts, with the most relevant first. */
  rerank(
    query: string,
    texts: readonly string[],
    options?: RerankOptions & Abortable<InWorker>,
  ): Result<InWorker, Match[]> {
    return this.#channel.run(() => {
      const kept = asTexts(texts, asText);
      const request = { method: Method.rerank, seconds: [asText(query)], options };
      return forEach(request, kept, (reader) => readMatch(reader, kept));
    });
  }

  embed(text: string, options?: EmbedOptions & Abortable<InWorker>): Result<InWorker, Embedding> {
    return this.#channel.run(() => forOne({ method: Method.embed, options }, text, readEmbedding));
  }

  embedBatch(
    texts: readonly string[],
    options?: EmbedOptions & Abortable<InWorker>,
  ): Result<InWorker, Embedding[]> {
    return this.#channel.run(() =>
      forEach({ method: Method.embed, options }, texts, readEmbedding),
    );
  }

  tag(text: string, options?: TagOptions & Abortable<InWorker>): Result<InWorker, Entity[]> {
    return this.#channel.run(() => forOne({ method: Method.tag, options }, text, readEntities));
  }

  tagBatch(
    texts: readonly string[],
    options?: TagOptions & Abortable<InWorker>,
  ): Result<InWorker, Entity[][]> {
    return this.#channel.run(() => forEach({ method: Method.tag, options }, texts, readEntities));
  }

  /** The text with "[TYPE]" for each name and identifier. It misses some. */
  redact(text: string, options?: RedactOptions & Abortable<InWorker>): Result<InWorker, string> {
    return this.#channel.run(() => forOne({ method: Method.redact, options }, text, readText));
  }

  redactBatch(
    texts: readonly string[],
    options?: RedactOptions & Abortable<InWorker>,
  ): Result<InWorker, string[]> {
    return this.#channel.run(() => forEach({ method: Method.redact, options }, texts, readText));
  }

  /** What `redact` would hide in each text. */
  redactions(
    texts: readonly string[],
    options?: RedactOptions & Abortable<InWorker>,
  ): Result<InWorker, Entity[][]> {
    return this.#channel.run(() =>
      forEach({ method: Method.redactions, options }, texts, readEntities),
    );
  }

  /** Numbered placeholders, such as "[PER_1]", for one conversation. */
  redactor(options?: RedactorOptions): Result<InWorker, RedactorOn<InWorker>> {
    return this.#channel.run(() => {
      const { mapping, ...rest } = asOptions(options);
      const saved = asMapping(mapping ?? {});
      return {
        method: Method.openRedactor,
        texts: Object.keys(saved),
        seconds: Object.values(saved).map(asText),
        options: rest,
        read: (reader) => new RedactorOn(this.#channel, reader.handle()),
      };
    });
  }

  /** Frees the model and its redactors. Calls that still wait for a worker are rejected. */
  close(): void {
    this.#channel.close();
  }

  [Symbol.dispose](): void {
    this.close();
  }
}

function readText(reader: Reader): string {
  return reader.text();
}

function forOne<T>(request: Request, text: string, read: ReadOne<T>): Call<T> {
  return {
    ...request,
    options: asOptions(request.options),
    texts: [asText(text)],
    read: (reader) => read(reader, text),
  };
}

function forEach<T>(request: Request, given: readonly string[], read: ReadOne<T>): Call<T[]> {
  const texts = asTexts(given, asText);
  return {
    ...request,
    options: asOptions(request.options),
    texts,
    read: (reader) => texts.map((text) => read(reader, text)),
  };
}
