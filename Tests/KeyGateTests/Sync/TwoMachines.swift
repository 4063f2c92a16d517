import KeyGateSimulator
import KeyGateTestSupport
import Testing

/// Two machines in step through `folder`, with one key and the secret `X`. The desk's own home is the
/// first, and `b keygate` runs on the second.
struct TwoMachines {
  let desk: Desk
  let key: VirtualKey

  init(policy: String = "touch") throws {
    desk = try Desk()
    key = try desk.enroll("main") { $0.pin = "1234" }
    try desk.makeVault(["X": "zero"], "--policy", policy)
    try desk.home.script("b", #"HOME=$HOME/b exec "$@""#)
    try run("keygate sync folder; b keygate sync folder")
  }

  /// Every command of the script must succeed.
  @discardableResult
  func run(_ script: String, sourceLocation: SourceLocation = #_sourceLocation) throws -> Outcome {
    try desk.shell("set -e; " + script).ends(0, sourceLocation: sourceLocation)
  }

  /// Changes the first machine's vault as text, with a `sed` script.
  func editVault(_ script: String) throws {
    try run(
      """
      age -d -i recovery.txt \(Home.vault) >plain; grep -o 'age1.*' plain | sort -u >recipients
      sed '\(script)' plain | age -R recipients >\(Home.vault)
      """)
  }
}
