import FoundationEssentials
import Glibc
import KeyGate
import KeyGateOS
import KeyGateSimulator

/// A person's desk: a home, USB ports under umockdev, and the real `keygate` program.
package final class Desk {
  package let home: Home
  package let ports: UmockdevDesk
  package var environment: [String: String]
  private var children = 0

  package static let programs =
    ProcessInfo.processInfo.environment["KEYGATE_TEST_BIN"]
    ?? URL(filePath: "/proc/self/exe").resolvingSymlinksInPath().deletingLastPathComponent().path()
  package static let keygate = "\(programs)/keygate"

  /// Where `scripts/need-conda` puts the programs that Debian 12 lacks.
  package static let condaPrograms = FileManager.default.currentDirectoryPath + "/.build/conda/bin"

  package init() throws {
    home = try Home()
    ports = try UmockdevDesk()
    environment = ports.environment.merging(home.variables) { $1 }
    environment["PATH"] = "\(home["bin"]):/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
    environment["TERM"] = "xterm"
    // No test may hear, or lock, the session of whoever runs it.
    environment["DBUS_SYSTEM_BUS_ADDRESS"] = "unix:path=\(home["system-bus"])"
    // Nor may one reach their card readers.
    environment["PCSCLITE_CSOCK_NAME"] = home["pcscd"]
    // Otherwise every ioctl on a terminal takes a detour through this process.
    unlink(environment["UMOCKDEV_DIR"]! + "/ioctl/_default")
    for name in [
      "keygate", "git-credential-keygate", "docker-credential-keygate", "age-plugin-keygate",
      "keygate-ssh",
    ] {
      symlink(Self.keygate, home["bin/\(name)"])
    }
  }

  @discardableResult
  package func plug(_ configure: (inout VirtualKey.Configuration) -> Void = { _ in }) throws
    -> VirtualKey
  {
    let key = VirtualKey(configure: configure)
    try ports.plug(key)
    return key
  }

  /// Plugs in a key and enrols it, answering with its PIN if asked. Its record starts empty.
  @discardableResult
  package func enroll(
    _ name: String = "main", _ flags: String...,
    configure: (inout VirtualKey.Configuration) -> Void = { _ in }
  ) throws -> VirtualKey {
    let key = try plug(configure)
    if let pin = key.configuration.pin { try answerPIN(pin) }
    try succeed(["enroll", "--name", name] + flags)
    key.clearRecord()
    return key
  }

  /// Puts programs from conda-forge first on the PATH.
  package func useConda(_ programs: String...) {
    for name in programs { symlink("\(Self.condaPrograms)/\(name)", home["bin/\(name)"]) }
  }

  /// Has `KEYGATE_ASKPASS` answer with `pin`, and note each question in `asked`.
  package func answerPIN(_ pin: String) throws {
    try home.script("askpass", "echo \"$1\" >>\"$HOME/asked\"; echo \(pin.shellQuoted)")
    environment["KEYGATE_ASKPASS"] = home["bin/askpass"]
  }

  package func launch(_ words: [[UInt8]], input: [UInt8]? = nil, columns: UInt16? = nil) throws
    -> Child
  {
    children += 1
    return try Child(
      words, environment: environment, folder: home.path, files: home["streams/\(children)"],
      input: input, columns: columns)
  }

  package func launch(_ words: [String], input: [UInt8]? = nil, columns: UInt16? = nil) throws
    -> Child
  {
    try launch(words.map { Array($0.utf8) }, input: input, columns: columns)
  }

  package func start(_ arguments: String...) throws -> Child {
    try launch([Self.keygate] + arguments)
  }

  package func onTerminal(_ arguments: String..., columns: UInt16 = 80) throws -> Child {
    try launch([Self.keygate] + arguments, columns: columns)
  }

  @discardableResult
  package func run(_ arguments: String..., input: String? = nil) throws -> Outcome {
    try run(arguments, input: input.map { Array($0.utf8) })
  }

  @discardableResult
  package func run(_ arguments: [String], input: [UInt8]? = nil) throws -> Outcome {
    try launch([Self.keygate] + arguments, input: input).wait()
  }

  /// For set-up steps: anything but success throws.
  @discardableResult
  package func succeed(_ arguments: [String], input: String? = nil) throws -> Outcome {
    let outcome = try run(arguments, input: input.map { Array($0.utf8) })
    guard outcome.status == 0 else { throw RigError(description: "\(arguments): \(outcome)") }
    return outcome
  }

  @discardableResult
  package func shell(_ script: String) throws -> Outcome {
    try launch(["sh", "-c", script]).wait()
  }

  /// Runs `keygate` bound by file permissions, as root otherwise is not.
  package func runUnprivileged(_ arguments: String...) throws -> Outcome {
    let drop = geteuid() == 0 ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : []
    return try launch(drop + [Self.keygate] + arguments).wait()
  }

  /// Makes a vault, and keeps its recovery key in `recovery.txt`.
  package func makeVault(_ secrets: [String: String] = [:], _ flags: String...) throws {
    try home.write("recovery.txt", succeed(["secret", "init"] + flags).bytes)
    for (name, value) in secrets { try succeed(["secret", "set", name], input: value) }
  }
}

/// SplitMix64, so that a failing case comes again.
package struct Seeded: RandomNumberGenerator {
  package var state: UInt64

  package init(state: UInt64) { self.state = state }

  package mutating func next() -> UInt64 {
    state &+= 0x9e37_79b9_7f4a_7c15
    var value = (state ^ state >> 30) &* 0xbf58_476d_1ce4_e5b9
    value = (value ^ value >> 27) &* 0x94d0_49bb_1331_11eb
    return value ^ value >> 31
  }
}
