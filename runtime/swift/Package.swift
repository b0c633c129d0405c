// swift-tools-version:5.9
// `make packages` copies this folder, and adds the C library and its header.
import PackageDescription

#if os(Linux)
  #if arch(arm64)
    let folder = "\(Context.packageDirectory)/Libraries/linux-arm64"
  #else
    let folder = "\(Context.packageDirectory)/Libraries/linux-x86_64"
  #endif
  let binaries: [Target] = []
  let linking: [LinkerSetting] = [.unsafeFlags(["-L", folder]), .linkedLibrary("edgebert")]
#else
  let binaries: [Target] = [.binaryTarget(name: "EdgeBertCore", path: "EdgeBertCore.xcframework")]
  let linking: [LinkerSetting] = []
#endif

let package = Package(
  name: "EdgeBert",
  platforms: [.iOS(.v13), .macOS(.v11)],
  products: [.library(name: "EdgeBert", targets: ["EdgeBert"])],
  targets: binaries + [
    .systemLibrary(name: "CEdgeBert"),
    .target(
      name: "EdgeBert",
      dependencies: ["CEdgeBert"] + binaries.map { .target(name: $0.name) },
      linkerSettings: linking),
    .testTarget(name: "EdgeBertTests", dependencies: ["EdgeBert"]),
  ]
)
