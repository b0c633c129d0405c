// What a call takes and gives. Offsets count UTF-16 units, as `text.slice` does.

/** A URL, a path in Node, or the file's bytes. */
export type Source = string | URL | ArrayBuffer | ArrayBufferView | Blob | Response;

export interface Progress {
  /** Bytes of the model so far. */
  loaded: number;
  /** Null if the server does not say. The last report always has it. */
  total: number | null;
}

export interface LoadOptions {
  /** The most that one call uses. The default is every core. WebAssembly always uses one. */
  threads?: number | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
}

export interface RerankOptions {
  /** False cuts a text that is longer than the model reads at once. */
  windows?: boolean | undefined;
}

export interface ClassifyOptions extends RerankOptions {
  /** The probability from which a multi-label model's label holds. */
  threshold?: number | undefined;
  /** Under this familiarity, a text is out of scope. */
  minFamiliarity?: number | undefined;
}

export interface EmbedOptions extends RerankOptions {
  role?: "query" | "document" | undefined;
  /** The text that goes before each text. */
  prompt?: string | undefined;
  /** The name of one of the model's own prompts. */
  promptName?: string | undefined;
}

export interface TagOptions {
  /** The probability from which a word is part of an entity. */
  threshold?: number | undefined;
  /** How much the model reads at once. */
  unit?: "sentence" | "paragraph" | "window" | undefined;
  /** Whether to restore the capitals of lower-case and upper-case text. */
  recase?: boolean | undefined;
}

export interface RedactOptions extends TagOptions {
  /** The types to hide, such as "PER" and "EMAIL". The default is all. */
  labels?: readonly string[] | undefined;
}

export interface RedactorOptions extends RedactOptions {
  /** An earlier redactor's, to go on with its conversation. */
  mapping?: Readonly<Record<string, string>> | undefined;
}

export interface Prediction {
  /** The likeliest. */
  label: string;
  /** Its probability, or a regression model's first output. */
  score: number;
  scores: Record<string, number>;
  /** All that reach the threshold, likeliest first. */
  labels: string[];
  /** A regression model's first output. */
  value: number | null;
  logits: number[];
  /** From 0 to 1. This and `outOfScope` are null if the file cannot tell. */
  familiarity: number | null;
  outOfScope: boolean | null;
  truncated: boolean;
  /** The passage that is most like the examples, or null if the text was judged whole. */
  start: number | null;
  end: number | null;
}

export interface Entity {
  text: string;
  label: string;
  score: number;
  start: number;
  end: number;
}

export interface Embedding {
  vector: Float32Array;
  truncated: boolean;
}

export interface Match {
  /** The text's place in the list that was ranked. */
  index: number;
  text: string;
  /** Above 0 is likelier relevant than not. */
  score: number;
  truncated: boolean;
}

/** It also has the file's source, licence, hash and verification report. */
export interface Info {
  readonly task: "classification" | "tagging" | "embedding";
  readonly problem: "single_label" | "multi_label" | "regression" | null;
  /** The most tokens that are read at once. */
  readonly maxLength: number;
  /** The instruction set in use. In WebAssembly it is "relaxed_simd" or "simd128". */
  readonly kernels: string;
  readonly [fact: string]: unknown;
}

export type ErrorCode = "FILE_ERROR" | "INPUT_ERROR" | "DEVICE_ERROR" | "NO_MEMORY" | "CLOSED";

/** Its message names the cause and the way out, and never quotes a text. */
export class EdgeBertError extends Error {
  override readonly name = "EdgeBertError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}
