import CEdgeBert
import Foundation

/// Its message names the cause and the way out, and never quotes a text.
public struct EdgeBertError: LocalizedError, CustomStringConvertible, Hashable, Sendable {
  public enum Code: Sendable {
    /// The file is missing, damaged, too old, too new, or made for another task.
    case fileError
    /// A text or an option cannot be used.
    case inputError
    /// This processor fails the model's self-test, or gave NaN.
    case deviceError
    case noMemory
  }

  public let code: Code
  public let message: String
  public var description: String { message }
  public var errorDescription: String? { message }
}

func check(_ call: (UnsafeMutablePointer<edgebert_error>) -> edgebert_status) throws {
  var error = edgebert_error()
  let code: EdgeBertError.Code
  switch call(&error) {
  case EDGEBERT_OK: return
  case EDGEBERT_CANCELLED: throw CancellationError()
  case EDGEBERT_FILE_ERROR: code = .fileError
  case EDGEBERT_INPUT_ERROR: code = .inputError
  case EDGEBERT_NO_MEMORY: code = .noMemory
  default: code = .deviceError
  }
  let message = withUnsafeBytes(of: &error) { bytes in
    String(decoding: bytes.prefix { $0 != 0 }, as: UTF8.self)
  }
  throw EdgeBertError(code: code, message: message)
}
