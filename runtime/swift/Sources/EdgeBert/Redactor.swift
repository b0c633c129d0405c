import CEdgeBert
import Foundation

/// One conversation. The same name gets the same placeholder, such as "[PER_1]", in every text.
public final class Redactor: @unchecked Sendable {
  private let model: Model  // which must stay open
  private let handle: OpaquePointer
  private let lock = NSLock()

  init(model: Model, mapping: [String: String], given: Arguments) throws {
    // A dictionary has no order, so "[PER_2]" is put back before "[PER_10]".
    let entries = mapping.sorted { ($0.key.count, $0.key) < ($1.key.count, $1.key) }.map {
      edgebert_placeholder(placeholder: given.text($0.key), value: given.text($0.value))
    }
    var opened: OpaquePointer?
    try given.run { edgebert_redactor_open(model.handle, entries, entries.count, $0, &opened, $1) }
    self.model = model
    handle = opened!
  }

  deinit { edgebert_redactor_close(handle) }

  public func redact(_ text: String) throws -> String {
    try exclusively { given in
      try given.call {
        edgebert_redactor_redact(handle, given.text(text), $0, &$1, $2)
      } read: {
        String($0!.pointee)
      }
    }
  }

  /// Puts back what the placeholders in a reply hide, even if their case or brackets changed.
  public func restore(_ text: String) throws -> String {
    try exclusively { given in
      try given.call { _, found, error in
        edgebert_redactor_restore(handle, given.text(text), &found, error)
      } read: {
        String($0!.pointee)
      }
    }
  }

  /// Each placeholder's value. Keep it as secret as the texts.
  public var mapping: [String: String] {
    get throws {
      var count = 0
      let entries = try exclusively { given in
        try given.call { _, found, error in
          edgebert_redactor_mapping(handle, &found, &count, error)
        } read: { (found: UnsafePointer<edgebert_placeholder>?) in
          items(found, count).map { (String($0.placeholder), String($0.value)) }
        }
      }
      return Dictionary(entries) { first, _ in first }
    }
  }

  private func exclusively<Value>(_ work: (Arguments) throws -> Value) throws -> Value {
    lock.lock()
    defer { withExtendedLifetime(self) { lock.unlock() } }
    return try work(Arguments())
  }
}
