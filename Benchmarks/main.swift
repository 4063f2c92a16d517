import Glibc

/// `make bench ONLY=vault` runs one part.
func isWanted(_ part: String) -> Bool { getenv("ONLY").map { String(cString: $0) == part } ?? true }

// These make namespaces of their own, with several users.
if CommandLine.arguments.last == "as-root" {
  if isWanted("rules") { try measureRules() }
  if isWanted("remote") { try measureRemote() }
  if isWanted("ssh") { try measureSSH() }
  exit(0)
}

// The rest writes /etc/pam.d and /var/lib/keygate, which must not be the machine's own.
guard getenv("KEYGATE_PRIVATE_SYSTEM") != nil else {
  print("Run this with `make bench`.")
  exit(2)
}

if isWanted("blink") { try raceToBlink() }
header("Measure", "Result", "At most", "Target")
if isWanted("costs") { try measureCosts() }
if isWanted("reactions") { try measureReactions() }
if isWanted("keyring") { try measureKeyring() }
if isWanted("agent") { try measureAgent() }
if isWanted("vault") { try measureVault() }
if isWanted("pass") { try measureAgainstPass() }
if isWanted("week") { try measureWorkingWeek() }
