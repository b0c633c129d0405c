import CEdgeBert
import Foundation

/// An open model file. Any number of threads may use it at once, and it is freed with its last
/// reference.
///
/// A failure throws `EdgeBertError`, as does a method that the model's task does not have.
/// Cancelling a task ends its call with `CancellationError`. An option that is nil has its default.
public final class Model: @unchecked Sendable {
  /// How much a tagger reads at once.
  public enum Unit: String, Sendable { case sentence, paragraph, window }
  /// A text's side in a search.
  public enum Role: String, Sendable { case query, document }

  public let info: Info
  /// A classifier's labels, or a tagger's tags.
  public let labels: [String]
  let handle: OpaquePointer
  // The library reads its table of words from here.
  private let bytes: NSData?

  private init(
    threads: Int?, keeping bytes: NSData?,
    open: (Int, inout OpaquePointer?, UnsafeMutablePointer<edgebert_error>) -> edgebert_status
  ) throws {
    guard threads ?? 0 >= 0 else {
      throw EdgeBertError(
        code: .inputError, message: "threads must be a whole number, or 0 for every core.")
    }
    var opened: OpaquePointer?
    try check { open(threads ?? 0, &opened, $0) }
    let found = edgebert_describe(opened).pointee
    handle = opened!
    info = Info(found)
    labels = strings(found.labels, found.label_count)
    self.bytes = bytes
  }

  deinit { edgebert_close(handle) }

  /// Opens a .ebert file, and does not need it afterwards. One call uses at most `threads`.
  public static func load(_ path: String, threads: Int? = nil) throws -> Model {
    let given = try Arguments()
    defer { withExtendedLifetime(given) {} }
    let name = try given.string(path, "The path")
    return try Model(threads: threads, keeping: nil) { edgebert_open(name, $0, &$1, $2) }
  }

  public static func load(_ url: URL, threads: Int? = nil) throws -> Model {
    guard url.isFileURL else {
      throw EdgeBertError(
        code: .fileError, message: "That is not a file's URL. Download the model first.")
    }
    return try load(url.path, threads: threads)
  }

  /// Keeps the data, and uses it in place. Mapped data takes the least memory.
  public static func load(_ data: Data, threads: Int? = nil) throws -> Model {
    let kept = data as NSData  // whose bytes, unlike Data's, stay at one address
    return try Model(threads: threads, keeping: kept) {
      edgebert_open_memory(kept.bytes, kept.length, $0, &$1, $2)
    }
  }

  /// `pair` is the second text, for a model that compares two. `threshold` is for multi-label
  /// models. With `windows` false, a text that is too long to read at once is cut.
  public func classify(
    _ text: String, pair: String? = nil, threshold: Double? = nil, minFamiliarity: Double? = nil,
    windows: Bool? = nil
  ) throws -> Prediction {
    try classifyBatch(
      [text], pairs: [pair], threshold: threshold, minFamiliarity: minFamiliarity, windows: windows
    )[0]
  }

  public func classifyBatch(
    _ texts: [String], pairs: [String?]? = nil, threshold: Double? = nil,
    minFamiliarity: Double? = nil, windows: Bool? = nil
  ) throws -> [Prediction] {
    if let pairs, pairs.count != texts.count {
      throw EdgeBertError(
        code: .inputError,
        message:
          "There are \(texts.count) texts and \(pairs.count) pairs. Give one pair for each text.")
    }
    let given = try Arguments(
      threshold: threshold, minFamiliarity: minFamiliarity, windows: windows)
    let seconds = (pairs ?? texts.map { _ in nil }).map(given.text)
    return try call(given, texts) {
      edgebert_classify(handle, $0, seconds, texts.count, $1, &$2, $3)
    } read: {
      Prediction($0, text: $1, model: self)
    }
  }

  /// The texts, with the most relevant first.
  public func rerank(_ query: String, _ texts: [String], windows: Bool? = nil) throws -> [Match] {
    let given = try Arguments(windows: windows)
    return try call(given, texts) {
      edgebert_rerank(handle, given.text(query), $0, texts.count, $1, &$2, $3)
    } read: { (found: edgebert_match, _) in
      Match(
        index: found.index, text: texts[found.index], score: found.score,
        truncated: found.truncated != 0)
    }
  }

  /// `prompt` goes before the text, or else the model's own of that `promptName` or `role`.
  public func embed(
    _ text: String, role: Role? = nil, prompt: String? = nil, promptName: String? = nil,
    windows: Bool? = nil
  ) throws -> Embedding {
    try embedBatch([text], role: role, prompt: prompt, promptName: promptName, windows: windows)[0]
  }

  public func embedBatch(
    _ texts: [String], role: Role? = nil, prompt: String? = nil, promptName: String? = nil,
    windows: Bool? = nil
  ) throws -> [Embedding] {
    let given = try Arguments(windows: windows, role: role, prompt: prompt, promptName: promptName)
    return try call(given, texts) {
      edgebert_embed(handle, $0, texts.count, $1, &$2, $3)
    } read: { (found: edgebert_embedding, _) in
      Embedding(
        vector: Array(items(found.vector, found.dimensions)), truncated: found.truncated != 0)
    }
  }

  /// `recase` is whether to restore the capitals of lower-case and upper-case text.
  public func tag(_ text: String, threshold: Double? = nil, unit: Unit? = nil, recase: Bool? = nil)
    throws -> [Entity]
  {
    try tagBatch([text], threshold: threshold, unit: unit, recase: recase)[0]
  }

  public func tagBatch(
    _ texts: [String], threshold: Double? = nil, unit: Unit? = nil, recase: Bool? = nil
  ) throws -> [[Entity]] {
    try call(Arguments(threshold: threshold, recase: recase, unit: unit), texts) {
      edgebert_tag(handle, $0, texts.count, $1, &$2, $3)
    } read: {
      Entity.all($0, in: $1)
    }
  }

  /// The text with "[TYPE]" for each name and identifier, or for those of `labels`. It misses some.
  public func redact(
    _ text: String, labels: [String]? = nil, threshold: Double? = nil, unit: Unit? = nil,
    recase: Bool? = nil
  ) throws -> String {
    try redactBatch([text], labels: labels, threshold: threshold, unit: unit, recase: recase)[0]
  }

  public func redactBatch(
    _ texts: [String], labels: [String]? = nil, threshold: Double? = nil, unit: Unit? = nil,
    recase: Bool? = nil
  ) throws -> [String] {
    try call(Arguments(threshold: threshold, recase: recase, unit: unit, labels: labels), texts) {
      edgebert_redact(handle, $0, texts.count, $1, &$2, $3)
    } read: { (found: edgebert_tagged, _) in
      String(found.redacted)
    }
  }

  /// What `redact` would hide in each text.
  public func redactions(
    _ texts: [String], labels: [String]? = nil, threshold: Double? = nil, unit: Unit? = nil,
    recase: Bool? = nil
  ) throws -> [[Entity]] {
    try call(Arguments(threshold: threshold, recase: recase, unit: unit, labels: labels), texts) {
      edgebert_redact(handle, $0, texts.count, $1, &$2, $3)
    } read: {
      Entity.all($0, in: $1)
    }
  }

  /// Numbered placeholders for one conversation. `mapping` is an earlier redactor's.
  public func redactor(
    mapping: [String: String] = [:], labels: [String]? = nil, threshold: Double? = nil,
    unit: Unit? = nil, recase: Bool? = nil
  ) throws -> Redactor {
    let given = try Arguments(threshold: threshold, recase: recase, unit: unit, labels: labels)
    return try Redactor(model: self, mapping: mapping, given: given)
  }

  private func call<Found, Value>(
    _ given: Arguments, _ texts: [String],
    function: (
      [edgebert_text], UnsafePointer<edgebert_options>, inout UnsafePointer<Found>?,
      UnsafeMutablePointer<edgebert_error>
    ) -> edgebert_status,
    read: (Found, String) -> Value
  ) throws -> [Value] {
    try withExtendedLifetime(self) {  // its results' labels belong to it
      try given.call {
        function(texts.map(given.text), $0, &$1, $2)
      } read: {
        zip(items($0, texts.count), texts).map(read)
      }
    }
  }
}
