// swift-tools-version:5.9
import PackageDescription

let package = Package(
  name: "Redact",
  platforms: [.macOS(.v11)],
  dependencies: [.package(path: "../../dist/EdgeBert")],
  targets: [.executableTarget(name: "Redact", dependencies: ["EdgeBert"])]
)
