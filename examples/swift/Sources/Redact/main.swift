// Hides the names in each text, with numbered placeholders, and then restores them.
//
//     swift run Redact ner.ebert "Ada met Bo in Paris."
import EdgeBert
import Foundation

func fail(_ message: String) -> Never {
  FileHandle.standardError.write(Data("\(message)\n".utf8))
  exit(1)
}

if CommandLine.arguments.count < 3 { fail("usage: Redact MODEL TEXT...") }
do {
  let model = try Model.load(CommandLine.arguments[1])
  let redactor = try model.redactor()
  for text in CommandLine.arguments.dropFirst(2) {
    for entity in try model.tag(text) { print(entity.label, text[entity.range]) }
    let safe = try redactor.redact(text)
    print(safe)
    print(try redactor.restore(safe))
  }
} catch {
  fail("error: \(error)")
}
