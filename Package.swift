// swift-tools-version: 6.3
import PackageDescription

let package = Package(
  name: "KeyGate",
  products: [
    .library(name: "KeyGate", targets: ["KeyGate"]),
    .library(name: "KeyGateSimulator", targets: ["KeyGateSimulator"]),
    .executable(name: "keygate", targets: ["keygate"]),
    .executable(name: "keygate-wrapper", targets: ["keygate-wrapper"]),
    .executable(name: "keygated", targets: ["keygated"]),
    .executable(name: "keygate-sim", targets: ["keygate-sim"]),
  ],
  targets: [
    .systemLibrary(name: "CFido2", providers: [.apt(["libfido2-dev"])]),
    .systemLibrary(name: "CLinux", providers: [.apt(["libudev-dev"])]),
    .systemLibrary(name: "CVirtualKey", providers: [.apt(["libcbor-dev", "libssl-dev"])]),
    .target(name: "CArguments"),
    .target(name: "CWrapper"),
    .target(name: "KeyGate", dependencies: ["CArguments", "CFido2", "CLinux", "CWrapper"]),
    .target(name: "KeyGateSimulator", dependencies: ["KeyGate", "CLinux", "CVirtualKey"]),
    .executableTarget(name: "keygate", dependencies: ["KeyGate", "CLinux"]),
    // The flag leaves out Swift's runtime, which takes longer to start than a wrapper may.
    .executableTarget(
      name: "keygate-wrapper", dependencies: ["CWrapper"],
      linkerSettings: [.unsafeFlags(["-nostartfiles"])]),
    .executableTarget(name: "keygated", dependencies: ["KeyGate", "CLinux"]),
    .executableTarget(name: "keygate-sim", dependencies: ["KeyGateSimulator", "CLinux"]),
    .executableTarget(
      name: "keygate-bench", dependencies: ["KeyGate", "KeyGateSimulator", "CLinux"],
      path: "Benchmarks"),
    .testTarget(
      name: "KeyGateTests",
      dependencies: ["KeyGate", "KeyGateSimulator", "CLinux"],
      exclude: ["Fixtures"]
    ),
  ]
)
