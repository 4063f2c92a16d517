// swift-tools-version: 6.0
import PackageDescription

/// The target `KeyGate<name>`, which may import the targets `KeyGate<other>` and all that they do.
func room(_ name: String, on others: [String], c: [String] = []) -> Target {
  let names = others.map { "KeyGate" + $0 } + c
  return .target(name: "KeyGate" + name, dependencies: names.map { .byName(name: $0) })
}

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
    .executable(name: "keygate-sandbox", targets: ["keygate-sandbox"]),
    .executable(name: "keygate-sim", targets: ["keygate-sim"]),
  ],
  targets: [
    .systemLibrary(name: "CFido2", providers: [.apt(["libfido2-dev"])]),
    .systemLibrary(name: "CCrypto", providers: [.apt(["libssl-dev"])]),
    .systemLibrary(name: "CUdev", providers: [.apt(["libudev-dev"])]),
    .systemLibrary(name: "CSeccomp", providers: [.apt(["libseccomp-dev"])]),
    .systemLibrary(name: "CVirtualKey", providers: [.apt(["libcbor-dev", "libssl-dev"])]),
    .systemLibrary(name: "CLinux"),
    .systemLibrary(name: "CFileSystem"),
    .systemLibrary(name: "CForking"),
    .systemLibrary(name: "CForwardedAgent"),
    .systemLibrary(name: "CPAM"),
    .systemLibrary(name: "CPCSC"),
    .target(name: "CArguments"),
    .target(name: "CWrapper"),

    // What runs as root, lowest first. docs/reference/architecture.md gives the job of each target.
    room("OS", on: [], c: ["CArguments", "CCrypto", "CLinux"]),
    room("Proof", on: ["OS"], c: ["CFido2"]),
    room("Wire", on: ["Proof"]),
    room("Hidraw", on: ["Proof"]),
    room("Monitor", on: ["Hidraw", "Wire"]),
    room("PAMService", on: ["Monitor"]),
    room("Rules", on: ["Monitor"]),
    .executableTarget(name: "keygated", dependencies: ["KeyGatePAMService"]),
    .executableTarget(name: "keygate-rulesd", dependencies: ["KeyGateRules"]),

    // No root service links anything from here on.
    room("Process", on: ["OS"], c: ["CForking", "CWrapper"]),
    room("Crypto", on: ["OS"]),
    room("Desktop", on: ["Process"]),
    room("Messages", on: ["Wire"]),
    room("Store", on: ["Process", "Proof"]),
    room("OpenSSH", on: ["Process", "Wire"]),
    room("Log", on: ["OpenSSH"]),
    room("Keys", on: ["Hidraw", "Store"], c: ["CPCSC", "CUdev"]),
    room("Prompts", on: ["Desktop", "Messages", "Store"]),
    room("Remote", on: ["Keys", "Monitor", "OpenSSH"], c: ["CForwardedAgent"]),
    room("Vault", on: ["Crypto", "Keys"]),
    room("Sync", on: ["Vault"]),
    room("Projects", on: ["Vault"]),
    room("Import", on: ["Projects"]),
    room("Everyday", on: ["Vault"], c: ["CFileSystem"]),
    room("Logins", on: ["Vault"]),
    room("Age", on: ["Vault"]),
    room("Agent", on: ["Crypto", "Keys", "Messages", "OpenSSH"]),
    .executableTarget(name: "keygate-agent", dependencies: ["KeyGateAgent", "KeyGateDesktop"]),
    room("RuleCheck", on: ["Process", "Rules"]),
    room("RuleClient", on: ["Prompts", "Remote", "Rules"]),
    room("Keyring", on: ["PAMService", "Vault"]),
    room("Children", on: ["Keyring", "Projects", "RuleCheck", "RuleClient"], c: ["CSeccomp"]),
    .executableTarget(name: "keygate-sandbox", dependencies: ["KeyGateChildren"]),
    room("PAMEditor", on: ["PAMService", "Remote"], c: ["CPAM"]),
    room("Enrollment", on: ["Keyring", "PAMEditor"]),
    room("Inventory", on: ["Enrollment", "Log", "Rules"]),
    room("Wrappers", on: ["Agent"]),
    room("Doctor", on: ["Inventory", "RuleCheck", "RuleClient", "Wrappers"]),
    room("Exec", on: ["Projects", "Wrappers"]),
    room("Helpers", on: ["Age", "Logins"]),
    room("MCP", on: ["RuleClient"]),
    room("SSH", on: ["Agent", "Inventory", "Prompts"]),
    // The public library.
    .target(
      name: "KeyGate",
      dependencies: [
        "KeyGateAge", "KeyGateDoctor", "KeyGateEveryday", "KeyGateImport", "KeyGateLogins",
        "KeyGateProjects", "KeyGateSync",
      ]),
    .executableTarget(
      name: "keygate",
      dependencies: ["KeyGate", "KeyGateExec", "KeyGateHelpers", "KeyGateMCP", "KeyGateSSH"]),
    // The flag leaves out Swift's runtime, which takes longer to start than a wrapper may.
    .executableTarget(
      name: "keygate-wrapper", dependencies: ["CWrapper"],
      linkerSettings: [.unsafeFlags(["-nostartfiles"])]),

    // No installed program links anything from here on.
    .target(name: "KeyGateSimulator", dependencies: ["KeyGate", "CVirtualKey"]),
    .executableTarget(name: "keygate-sim", dependencies: ["KeyGateSimulator"]),
    .systemLibrary(name: "CSpawn", path: "Tests/CSpawn"),
    .target(
      name: "KeyGateTestSupport", dependencies: ["KeyGateSimulator", "CSpawn"],
      path: "Tests/KeyGateTestSupport"),
    .executableTarget(
      name: "keygate-bench", dependencies: ["KeyGateTestSupport"], path: "Benchmarks"),
    .executableTarget(
      name: "keygate-hostile-child", dependencies: ["KeyGateChildren"], path: "Tests/HostileChild"),
    // It knows the product only by its command line, so it imports none of it.
    .executableTarget(
      name: "keygate-whole-test", path: "Tests/WholeProduct", exclude: ["Scripts", "whole.mk"]),
    .testTarget(
      name: "KeyGateTests", dependencies: ["KeyGateChildren", "KeyGateTestSupport"],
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
