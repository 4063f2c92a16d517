import KeyGateSimulator
import KeyGateTestSupport

/// Moving in and searching, against pass itself. It gets its fastest case: a Curve25519 key with no
/// passphrase, and no umockdev in its way.
func measureAgainstPass() throws {
  let desk = try Desk()
  try desk.enroll()
  try desk.makeVault()
  defer { _ = try? desk.shell("gpgconf --kill all") }
  func cost(of script: String) throws -> [Double] {
    [try time { try desk.shell(script).require() }]
  }

  // Each entry is a copy of one, which takes as long to decrypt as any other.
  try desk.shell(
    """
    unset LD_PRELOAD; set -e
    gpg --batch --passphrase '' --quick-gen-key bench future-default; pass init bench; pass generate first 40
    mv .password-store/first.gpg .; mkdir large
    for folder in $(seq 100); do
      mkdir large/folder$folder; tee $(seq -f "large/folder$folder/site%g.gpg" 100) <first.gpg >/dev/null
      seq -f "folder$folder/site%g=$(pwd)" 100 >>large.env
    done
    cp -r large/folder? large/folder10 .password-store
    cd .password-store; find folder* -type f | sed 's/.gpg$//' >../names
    """
  ).require()

  // The pass that KeyGate runs inherits umockdev, which counts against KeyGate.
  let importing = try interleave(
    rounds: 3,
    [
      {
        try cost(
          of: "set -e; unset LD_PRELOAD; while read -r name; do pass show $name; done <names")
      },
      { try cost(of: "keygate secret import .password-store --from pass") },
    ]
  ).map { $0[0] / 1000 }
  report("Importing 1,000 entries, against `pass show` of each", importing, "s", atMost: 1.2)

  try desk.succeed(["secret", "import", "large.env"])
  for (title, lease) in [("with a touch", "0"), ("under a lease", "1h")] {
    try desk.shell("keygate config lease \(lease) && keygate secret get folder1/site1").require()
    let finding = try interleave([
      { try cost(of: "LD_PRELOAD= PASSWORD_STORE_DIR=$HOME/large pass find site42") },
      { try cost(of: "keygate secret find site42") },
    ]).map { $0[0] }
    report(
      "`secret find` in 10,000 secrets \(title), against `pass find`", finding, "ms", atMost: 1)
  }
  try desk.succeed(["lock"])
}

/// `times` are pass's, then KeyGate's.
private func report(_ title: String, _ times: [Double], _ unit: String, atMost limit: Double) {
  let ratio = times[1] / times[0]
  row(
    title, "\(times[1].text()) \(unit) against \(times[0].text()) \(unit): \(ratio.text(2))",
    limit.text(),
    verdict(ratio, atMost: limit))
}
