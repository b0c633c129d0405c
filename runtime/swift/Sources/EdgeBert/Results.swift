import CEdgeBert

/// What a classifier says of one text.
public struct Prediction: Hashable, Sendable {
  /// The likeliest label.
  public let label: String
  /// Its probability, or a regression model's first output.
  public let score: Double
  public let scores: [String: Double]
  /// All labels that reach the threshold, likeliest first.
  public let labels: [String]
  /// A regression model's first output.
  public let value: Double?
  /// In the order of the model's labels.
  public let logits: [Double]
  /// From 0 to 1. This and `outOfScope` are nil if the file cannot tell.
  public let familiarity: Double?
  public let outOfScope: Bool?
  public let truncated: Bool
  /// The passage that is most like the examples, or nil if the text was judged whole.
  public let range: Range<String.Index>?

  init(_ found: edgebert_prediction, text: String, model: Model) {
    let count = model.labels.count
    var ranges = Ranges(in: text)
    label = String(cString: found.label)
    score = found.score
    scores = Dictionary(zip(model.labels, items(found.scores, count))) { _, last in last }
    labels = strings(found.labels, found.label_count)
    value = model.info.problem == .regression ? score : nil
    logits = Array(items(found.logits, count))
    familiarity = found.familiarity < 0 ? nil : found.familiarity
    outOfScope = found.familiarity < 0 ? nil : found.out_of_scope != 0
    truncated = found.truncated != 0
    range = found.passage.end == 0 ? nil : ranges.next(found.passage)
  }
}

/// A stretch of a text, such as a name.
public struct Entity: Hashable, Sendable {
  /// The same as `source[range]`.
  public let text: String
  public let label: String
  public let score: Double
  public let range: Range<String.Index>

  static func all(_ tagged: edgebert_tagged, in source: String) -> [Entity] {
    var ranges = Ranges(in: source)
    return items(tagged.entities, tagged.count).map { found in
      let range = ranges.next(found.span)
      return Entity(
        text: String(source.unicodeScalars[range]), label: String(cString: found.label),
        score: found.score, range: range)
    }
  }
}

public struct Embedding: Hashable, Sendable {
  public let vector: [Float]
  public let truncated: Bool
}

/// One text of a reranked list.
public struct Match: Hashable, Sendable {
  /// The text's place in the list that was ranked.
  public let index: Int
  public let text: String
  /// Above 0 is likelier relevant than not.
  public let score: Double
  public let truncated: Bool
}

public struct Info: Hashable, Sendable {
  public enum Task: String, Sendable { case classification, tagging, embedding }

  public enum Problem: String, Sendable {
    case singleLabel = "single_label"
    case multiLabel = "multi_label"
    case regression
  }

  public let task: Task
  /// Nil unless it is a classifier.
  public let problem: Problem?
  /// The most tokens that are read at once.
  public let maxLength: Int
  /// The instruction set in use.
  public let kernels: String
  /// The file's source, licence, hash and verification report.
  public let json: String

  init(_ found: edgebert_info) {
    task = Task(rawValue: String(cString: found.task))!  // the library opens no other
    problem = found.problem.flatMap { Problem(rawValue: String(cString: $0)) }
    maxLength = found.max_length
    kernels = String(cString: found.kernels)
    json = String(cString: found.json)
  }
}

/// Turns spans of bytes into ranges. Each counts on from the last, so a text is walked once.
private struct Ranges {
  private let bytes: String.UTF8View
  private var index: String.Index
  private var offset = 0

  init(in text: String) {
    bytes = text.utf8
    index = bytes.startIndex
  }

  mutating func next(_ span: edgebert_span) -> Range<String.Index> {
    index = bytes.index(index, offsetBy: span.start - offset)
    offset = span.start
    return index..<bytes.index(index, offsetBy: span.end - span.start)
  }
}
