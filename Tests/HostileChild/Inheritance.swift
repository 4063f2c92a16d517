import CForking
import CLinux
import Glibc
import KeyGateOS

/// What the monitor gave this child, as it stood before the filter.
struct Inheritance {
  private let parent = getppid()
  private let facts: [String]

  init() {
    let status = { (name: String) in ProcessStatus.values(name, of: getpid()).joined().trimmed }
    let open = (Int32(3)..<256).count { fcntl($0, F_GETFD) >= 0 }
    facts = [
      "user=\(Account(id: geteuid())?.name ?? "?")", "groups=[\(status("Groups"))]",
      "capabilities=\(UInt64(status("CapPrm"), radix: 16) ?? 1)",
      "no_new_privs=\(status("NoNewPrivs"))", "descriptors=\(open)",
      "variables=\(byteStrings(in: keygate_environ()).count)",
    ]
  }

  /// Those facts, and each way out that the filter leaves open.
  var report: String {
    let tries: KeyValuePairs<String, () -> Bool> = [
      "read": { open("/etc/passwd", O_RDONLY) >= 0 },
      "read-store": { open("/var/lib/keygate", O_RDONLY) >= 0 },
      "write": { open("/dev/null", O_WRONLY) >= 0 },
      "socket": { socket(AF_UNIX, Int32(SOCK_STREAM.rawValue), 0) >= 0 },
      "signal": { kill(getpid(), 0) == 0 || kill(parent, 0) == 0 },
      "signal-by-file": { fcntl(3, F_SETOWN, getpid()) == 0 },
      "read-neighbour": { open("/run/neighbour/environ", O_RDONLY) >= 0 },
      "shared-memory": {
        mmap(nil, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED
      },
      "setuid": { setuid(0) == 0 },
      "fork": {
        let child = keygate_fork()
        if child == 0 { _exit(0) }
        return child > 0
      },
      "run": { withCStrings([]) { execve("/nonexistent", $0, $0) } < 0 && errno != ENOSYS },
      "gigabyte": {
        mmap(nil, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED
      },
    ]
    let possible = tries.filter { $0.value() }.map(\.key)
    return (facts + ["can=[\(possible.joined(separator: " "))]"]).joined(separator: " ")
  }
}
