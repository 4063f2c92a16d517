import Glibc
import KeyGate
import KeyGateDoctor

extension Run {
  func pamStatus() throws -> Ending {
    let doctor = PamDoctor()
    let users =
      geteuid() == 0
      ? doctor.users() : [Finding("users", .note, "Run this with sudo to see keys and lockouts.")]
    let findings = doctor.examine() + users
    try Output.result(findings.flatMap(\.lines).joined(separator: "\n"))
    return findings.contains { $0.level == .fault } ? .failed(status: 1) : .done
  }
}
