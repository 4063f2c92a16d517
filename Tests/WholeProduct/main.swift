import FoundationEssentials
import Glibc

// docs/reference/whole-product-test.md describes this program. It runs itself with `--inside` in each
// throw-away machine.
do {
  let arguments = Array(CommandLine.arguments.dropFirst())
  if arguments.count == 2, arguments[0] == "--inside" {
    // The steps delete system files, which only the throw-away machine can spare.
    guard getenv("KEYGATE_PRIVATE_SYSTEM") != nil, getenv("KEYGATE_SIM") != nil else {
      throw RigError("--inside is only for \(Programs.machineScript)")
    }
    let plan = try JSONDecoder().decode(Plan.self, from: Data(arguments[1].utf8))
    say(String(decoding: try JSONEncoder().encode(Life(plan).live()), as: UTF8.self))
    exit(0)
  }
  let options = try Options(parsing: arguments)
  guard geteuid() == 0 else {
    say("Skipped: the whole-product test needs root, for its users and namespaces.")
    exit(0)
  }
  var campaign = try Campaign(options)
  exit(try campaign.run() ? 0 : 1)
} catch {
  complain("keygate-whole-test: error: \(error)")
  exit(2)
}
