import EdgeBert
import XCTest

final class ModelTests: XCTestCase {
  let tagger = cases.appendingPathComponent("tagger.ebert")
  let text = "👩‍👩‍👧 Mail Zoe\u{308} at ada@example.org."

  func testARangeIsOfTheCallersText() throws {
    let found = try Model.load(tagger.path).redactions([text], labels: ["EMAIL"])[0]
    XCTAssertEqual(found.map { text[$0.range] }, ["ada@example.org"])
  }

  func testDataMayBeMappedOrChangedAfterwards() throws {
    let expected = try Model.load(tagger).tag(text, threshold: 0.01)
    var data = try Data(contentsOf: tagger)
    let models = [
      try Model.load(Data(contentsOf: tagger, options: .alwaysMapped), threads: 1),
      try Model.load(data), try Model.load((Data([0]) + data).dropFirst()),
    ]
    data.resetBytes(in: 0..<data.count)
    for model in models { XCTAssertEqual(try model.tag(text, threshold: 0.01), expected) }
    XCTAssertThrowsError(try Model.load(Data()))
    XCTAssertThrowsError(try Model.load(tagger, threads: -1))
    XCTAssertThrowsError(try Model.load(URL(string: "https://example.org" + tagger.path)!))
  }

  func testARedactorKeepsItsModelAndServesManyTasks() async throws {
    let (redactor, text) = (try Model.load(tagger).redactor(labels: ["EMAIL"]), text)
    try await withThrowingTaskGroup(of: String.self) { group in
      for at in 0..<50 {
        group.addTask { try redactor.restore(redactor.redact("\(text) n\(at)@example.org")) }
      }
      for try await restored in group { XCTAssert(restored.hasPrefix(text)) }
    }
    XCTAssertEqual(try redactor.mapping.count, 51)
  }

  func testCancellingATaskEndsItsCall() async throws {
    let (model, text) = (try Model.load(tagger), text)
    let task = Task.detached { while true { _ = try model.tag(text) } }
    task.cancel()
    guard case .failure(let error) = await task.result else { return XCTFail("It went on.") }
    XCTAssert(error is CancellationError)
    XCTAssertNoThrow(try model.tag(text))
  }
}
