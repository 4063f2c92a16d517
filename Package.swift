// swift-tools-version: 6.0
import PackageDescription

let package = Package(
  name: "KeyGate",
  products: [
    .library(name: "KeyGate", targets: ["KeyGate"]),
    .library(name: "KeyGateSimulator", targets: ["KeyGateSimulator"]),
    .executable(name: "keygate", targets: ["keygate"]),
    .executable(name: "keygate-agent", targets: ["keygate-agent"]),
    .executable(name: "keygate-wrapper", targets: ["keygate-wrapper"]),
    .executable(name: "keygated", targets: ["keygated"]),
    .executable(name: "keygate-rulesd", targets: ["keygate-rulesd"]),
    .executable(name: "keygate-sim", targets: ["keygate-sim"]),
  ],
  targets: [
    .systemLibrary(name: "CFido2", providers: [.apt(["libfido2-dev"])]),
    .systemLibrary(name: "CCrypto", providers: [.apt(["libssl-dev"])]),
    .systemLibrary(name: "CLinux", providers: [.apt(["libudev-dev"])]),
    .systemLibrary(name: "CVirtualKey", providers: [.apt(["libcbor-dev", "libssl-dev"])]),
    .target(name: "CArguments"),
    .target(name: "CWrapper"),

    // The layers, lowest first. docs/reference/architecture.md gives the job of each.
    .target(name: "KeyGateOS", dependencies: ["CArguments", "CLinux"]),
    .target(name: "KeyGateModel", dependencies: ["KeyGateOS"]),
    .target(name: "KeyGateFIDO", dependencies: ["KeyGateModel", "CFido2"]),
    .target(name: "KeyGateEngine", dependencies: ["KeyGateFIDO"]),
    .target(name: "KeyGateWire", dependencies: ["KeyGateModel"]),
    .target(name: "KeyGateRemote", dependencies: ["KeyGateEngine", "KeyGateWire"]),
    .target(name: "KeyGatePAMService", dependencies: ["KeyGateRemote"]),
    .executableTarget(name: "keygated", dependencies: ["KeyGatePAMService"]),

    // keygated links nothing from here on.
    .target(name: "KeyGateProcess", dependencies: ["KeyGateOS", "CWrapper"]),
    .target(name: "KeyGateCrypto", dependencies: ["KeyGateOS", "CCrypto"]),
    .target(
      name: "KeyGateVault", dependencies: ["KeyGateCrypto", "KeyGateEngine", "KeyGateProcess"]),
    .target(name: "KeyGateRules", dependencies: ["KeyGateVault", "KeyGateWire"]),
    .executableTarget(name: "keygate-rulesd", dependencies: ["KeyGateRemote", "KeyGateRules"]),

    // No root service links anything from here on.
    .target(name: "KeyGateDesktop", dependencies: ["KeyGateOS"]),
    .target(
      name: "KeyGateAgent",
      dependencies: ["KeyGateCrypto", "KeyGateEngine", "KeyGateProcess", "KeyGateWire"]),
    .executableTarget(name: "keygate-agent", dependencies: ["KeyGateAgent", "KeyGateDesktop"]),
    .target(name: "KeyGateWrappers", dependencies: ["KeyGateEngine", "KeyGateProcess"]),
    .target(
      name: "KeyGateAdmin",
      dependencies: [
        "KeyGateAgent", "KeyGateDesktop", "KeyGateRemote", "KeyGateRules", "KeyGateWrappers",
      ]),
    .target(name: "KeyGate", dependencies: ["KeyGateAdmin"]),
    .executableTarget(name: "keygate", dependencies: ["KeyGate"]),
    // The flag leaves out Swift's runtime, which takes longer to start than a wrapper may.
    .executableTarget(
      name: "keygate-wrapper", dependencies: ["CWrapper"],
      linkerSettings: [.unsafeFlags(["-nostartfiles"])]),

    // No installed program links anything from here on.
    .target(name: "KeyGateSimulator", dependencies: ["KeyGate", "CVirtualKey"]),
    .executableTarget(name: "keygate-sim", dependencies: ["KeyGateSimulator"]),
    .target(
      name: "KeyGateTestSupport", dependencies: ["KeyGateSimulator"],
      path: "Tests/KeyGateTestSupport"),
    .executableTarget(
      name: "keygate-bench", dependencies: ["KeyGateTestSupport"], path: "Benchmarks"),
    // It knows the product only by its command line, so it imports none of it.
    .executableTarget(
      name: "keygate-whole-test", path: "Tests/WholeProduct", exclude: ["Scripts", "whole.mk"]),
    .testTarget(
      name: "KeyGateTests", dependencies: ["KeyGatePAMService", "KeyGateTestSupport"],
      exclude: ["Fixtures"]),
  ]
)

// SwiftPM recompiles a target only when a direct dependency changes. A target also uses the types of
// the layers below those, and one that was built for an old layout of them crashes.
var reachable: [String: Set<String>] = [:]
for target in package.targets where target.type != .system {
  var names = Set<String>()
  for case .byNameItem(let name, _) in target.dependencies {
    names.formUnion(reachable[name, default: []].union([name]))
  }
  reachable[target.name] = names
  target.dependencies = names.sorted().map { .target(name: $0) }
}
