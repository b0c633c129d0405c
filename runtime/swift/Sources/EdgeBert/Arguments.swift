import CEdgeBert

/// One call's texts and options in C's form. It frees them when it is dropped.
final class Arguments {
  private var blocks: [UnsafeMutableRawPointer] = []
  private var options = edgebert_options()

  init(
    threshold: Double? = nil, minFamiliarity: Double? = nil, windows: Bool? = nil,
    recase: Bool? = nil, unit: Model.Unit? = nil, labels: [String]? = nil, role: Model.Role? = nil,
    prompt: String? = nil, promptName: String? = nil
  ) throws {
    // In C, -1 is "not set". A caller's -1 is out of range, so it becomes another such value.
    func real(_ value: Double?) -> Double { value.map { $0 == -1 ? -2 : $0 } ?? -1 }
    func flag(_ value: Bool?) -> Int32 { value.map { $0 ? 1 : 0 } ?? -1 }

    options.size = MemoryLayout<edgebert_options>.size
    options.cancelled = { _ in Task.isCancelled ? 1 : 0 }
    options.threshold = real(threshold)
    options.min_familiarity = real(minFamiliarity)
    options.windows = flag(windows)
    options.recase = flag(recase)
    options.unit = try string(unit?.rawValue, "unit")
    options.labels = try labels.map { copy(try $0.map { try string($0, "labels") }, then: nil) }
    options.role = try string(role?.rawValue, "role")
    options.prompt = try string(prompt, "prompt")
    options.prompt_name = try string(promptName, "promptName")
  }

  deinit {
    for block in blocks { block.deallocate() }
  }

  func text(_ value: String?) -> edgebert_text {
    guard let bytes = value?.utf8 else { return edgebert_text() }
    let start = UnsafeRawPointer(copy(bytes, then: 0)).assumingMemoryBound(to: CChar.self)
    return edgebert_text(bytes: start, size: bytes.count)
  }

  func string(_ value: String?, _ name: String) throws -> UnsafePointer<CChar>? {
    guard value?.utf8.contains(0) != true else {
      throw EdgeBertError(
        code: .inputError, message: "\(name) holds a zero character. Leave it out.")
    }
    return text(value).bytes
  }

  /// Makes a call that gives an array, reads that, and frees it.
  func call<Found, Value>(
    _ function: (
      UnsafePointer<edgebert_options>, inout UnsafePointer<Found>?,
      UnsafeMutablePointer<edgebert_error>
    ) -> edgebert_status,
    read: (UnsafePointer<Found>?) -> Value
  ) throws -> Value {
    var found: UnsafePointer<Found>?
    defer { edgebert_free(found) }
    try run { options, error in function(options, &found, error) }
    return read(found)
  }

  func run(
    _ function: (UnsafePointer<edgebert_options>, UnsafeMutablePointer<edgebert_error>) ->
      edgebert_status
  ) throws {
    try withExtendedLifetime(self) {
      try check { error in withUnsafePointer(to: options) { function($0, error) } }
    }
  }

  private func copy<Items: Collection>(_ items: Items, then end: Items.Element) -> UnsafePointer<
    Items.Element
  > {
    let block = UnsafeMutableBufferPointer<Items.Element>.allocate(capacity: items.count + 1)
    block.initializeElement(at: block.initialize(fromContentsOf: items), to: end)
    blocks.append(block.baseAddress!)
    return UnsafePointer(block.baseAddress!)
  }
}

func items<Item>(_ start: UnsafePointer<Item>?, _ count: Int) -> UnsafeBufferPointer<Item> {
  UnsafeBufferPointer(start: start, count: count)
}

func strings(_ start: UnsafePointer<UnsafePointer<CChar>?>?, _ count: Int) -> [String] {
  items(start, count).map { String(cString: $0!) }
}

extension String {
  init(_ text: edgebert_text) {
    self.init(decoding: UnsafeRawBufferPointer(start: text.bytes, count: text.size), as: UTF8.self)
  }
}
