import EdgeBert
import XCTest

/// The folder that tests/packages/reference.py wrote.
let cases = URL(fileURLWithPath: ProcessInfo.processInfo.environment["EDGEBERT_CASES"]!)

indirect enum JSON: Decodable, Equatable {
  case null
  case flag(Bool)
  case number(Double)
  case text(String)
  case list([JSON])
  case object([String: JSON])

  init(from decoder: Decoder) throws {
    let value = try decoder.singleValueContainer()
    if value.decodeNil() {
      self = .null
    } else if let flag = try? value.decode(Bool.self) {
      self = .flag(flag)
    } else if let number = try? value.decode(Double.self) {
      self = .number(number)
    } else if let text = try? value.decode(String.self) {
      self = .text(text)
    } else if let list = try? value.decode([JSON].self) {
      self = .list(list)
    } else {
      self = .object(try value.decode([String: JSON].self))
    }
  }

  /// A result's fields. Its range becomes the offsets in `source` that the cases have.
  init(_ value: Any, in source: String = "") {
    let mirror = Mirror(reflecting: value)
    if mirror.displayStyle == .optional {
      self = mirror.children.first.map { JSON($0.value, in: source) } ?? .null
      return
    }
    switch value {
    case let json as JSON: self = json
    case let text as String: self = .text(text)
    case let flag as Bool where type(of: value) == Bool.self: self = .flag(flag)
    case let list as [Any]: self = .list(list.map { JSON($0, in: source) })
    case let object as [String: Any]: self = .object(object.mapValues { JSON($0) })
    case _ where mirror.children.isEmpty: self = .number(Double("\(value)")!)
    default:
      var fields: [String: JSON] = [:]
      for (name, field) in mirror.children where name != "range" { fields[name!] = JSON(field) }
      let range = mirror.descendant("range") as? Range<String.Index>
      fields["start"] = JSON(range?.lowerBound.utf16Offset(in: source) as Any)
      fields["end"] = JSON(range?.upperBound.utf16Offset(in: source) as Any)
      self = .object(fields)
    }
  }

  func fits(_ expected: JSON, _ tolerance: Double) -> Bool {
    switch (self, expected) {
    case (.number(let found), .number(let wanted)): return abs(found - wanted) <= tolerance
    case (.text(let found), .text(let wanted)): return found.utf8.elementsEqual(wanted.utf8)
    case (.list(let found), .list(let wanted)):
      return found.count == wanted.count && zip(found, wanted).allSatisfy { $0.fits($1, tolerance) }
    case (.object(let found), .object(let wanted)):
      return wanted.allSatisfy { found[$0.key]?.fits($0.value, tolerance) ?? false }
    default: return self == expected
    }
  }
}

struct Case: Decodable {
  struct Options: Decodable {
    let pair, prompt, promptName, unit, role: String?
    let threshold, minFamiliarity: Double?
    let windows, recase: Bool?
    let pairs: [String?]?
    let labels: [String]?
    let mapping: [String: String]?
  }

  let model, call: String
  let texts: [String]
  let options: Options
  let tolerance: Double
  let expected: JSON?
  let error: String?

  func answer() throws -> JSON {
    let (model, o) = (try Model.load(cases.appendingPathComponent(model)), options)
    let unit = o.unit.map { Model.Unit(rawValue: $0)! }
    let role = o.role.map { Model.Role(rawValue: $0)! }
    let found: [Any]
    switch call {
    case "classify":
      found = try texts.map {
        try model.classify(
          $0, pair: o.pair, threshold: o.threshold, minFamiliarity: o.minFamiliarity,
          windows: o.windows)
      }
    case "classifyBatch":
      found = try model.classifyBatch(
        texts, pairs: o.pairs, threshold: o.threshold, minFamiliarity: o.minFamiliarity,
        windows: o.windows)
    case "rerank": found = try model.rerank(texts[0], Array(texts[1...]), windows: o.windows)
    case "embed":
      found = try texts.map {
        try model.embed(
          $0, role: role, prompt: o.prompt, promptName: o.promptName, windows: o.windows)
      }
    case "embedBatch": found = try model.embedBatch(texts)
    case "tag":
      found = try texts.map {
        try model.tag($0, threshold: o.threshold, unit: unit, recase: o.recase)
      }
    case "tagBatch":
      found = try model.tagBatch(texts, threshold: o.threshold, unit: unit, recase: o.recase)
    case "redact":
      found = try texts.map {
        try model.redact($0, labels: o.labels, threshold: o.threshold, unit: unit, recase: o.recase)
      }
    case "redactBatch":
      found = try model.redactBatch(
        texts, labels: o.labels, threshold: o.threshold, unit: unit, recase: o.recase)
    case "redactions":
      found = try model.redactions(
        texts, labels: o.labels, threshold: o.threshold, unit: unit, recase: o.recase)
    case "redactor":
      let redactor = try model.redactor(
        mapping: o.mapping ?? [:], labels: o.labels, threshold: o.threshold, unit: unit,
        recase: o.recase)
      let redacted = try texts.map(redactor.redact)
      let restored = try redacted.map(redactor.restore)
      return .object([
        "redacted": JSON(redacted), "restored": JSON(restored),
        "mapping": JSON(try redactor.mapping),
      ])
    default:
      struct Facts: Decodable { let hash: String }
      let info = model.info
      return .object([
        "task": .text(info.task.rawValue), "problem": JSON(info.problem?.rawValue as Any),
        "maxLength": JSON(info.maxLength), "labels": JSON(model.labels),
        "hash": .text(try JSONDecoder().decode(Facts.self, from: Data(info.json.utf8)).hash),
      ])
    }
    return .list(found.enumerated().map { JSON($1, in: texts[$0]) })
  }
}

final class CasesTests: XCTestCase {
  func testTheReferenceCases() throws {
    let content = try Data(contentsOf: cases.appendingPathComponent("cases.json"))
    let codes: [String?: EdgeBertError.Code] = [
      "FILE_ERROR": .fileError, "INPUT_ERROR": .inputError,
    ]
    for one in try JSONDecoder().decode([Case].self, from: content) {
      let name = "\(one.model), \(one.call) with \(one.options)"
      if let expected = one.expected {
        let found = try one.answer()
        XCTAssert(found.fits(expected, one.tolerance), "\(name): \(found), not \(expected)")
      } else {
        XCTAssertThrowsError(try one.answer(), name) {
          XCTAssertEqual(($0 as? EdgeBertError)?.code, codes[one.error]!, name)
        }
      }
    }
  }
}
