import Glibc

// It writes /etc/pam.d and /var/lib/keygate, which must not be the machine's own.
guard getenv("KEYGATE_PRIVATE_SYSTEM") != nil else {
  print("Run this with `make bench`.")
  exit(2)
}
try raceToBlink()
header("Measure", "Result", "At most", "Target")
try measureCosts()
try measureReactions()
try measureAgent()
