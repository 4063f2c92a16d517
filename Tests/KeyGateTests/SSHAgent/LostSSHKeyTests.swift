import Glibc
import KeyGateSimulator
import KeyGateTestSupport
import Testing

@Suite(.timeLimited, .needsDesk, .needs("ssh"))
struct LostSSHKeyTests {
  @Test func lostListsTheSSHKeysThatWereOnTheKeyAndThoseThatMayHaveBeen() throws {
    let ssh = try SSHDesk.ready()
    try ssh.makeKey("added", "-t ecdsa-sk -O verify-required")
    try ssh.makeKey(".ssh/unused")
    try ssh.require("ssh-add added && \(SSHDesk.signing()) && \(SSHDesk.signing(with: "added"))")
    try ssh.desk.enroll("spare") { $0.pin = SSHDesk.pin }
    ssh.key.unplug()
    try ssh.makeKey(".ssh/spare")
    try ssh.makeKey(".ssh/spare-pin", "-t ecdsa-sk -O verify-required")
    try ssh.require(SSHDesk.signing(with: ".ssh/spare-pin"))

    let lines = try ssh.desk.run("lost", "--yes").ends(0).out.split(separator: "\n")
    func listed(_ start: String) throws -> Substring {
      try #require(lines.first { $0.contains(start) }?.split(separator: ": ").last)
    }
    #expect(
      try listed("SSH keys were on it")
        == "~/.ssh/id (\(ssh.fingerprint(".ssh/id"))), me (\(ssh.fingerprint("added"))).")
    #expect(
      try listed("may have been on it") == "~/.ssh/unused (\(ssh.fingerprint(".ssh/unused"))).")
    #expect(try ssh.signed.count == 3)
  }

  @Test func removeNamesThemToo() throws {
    let ssh = try SSHDesk.ready()
    try ssh.require(SSHDesk.signing())
    try ssh.desk.enroll("spare")
    try ssh.desk.run("remove", "main", "--yes").ends(
      0, "whatever takes the SSH key ~/.ssh/id (SHA256:")
  }
}
