import FoundationEssentials
import Glibc
import KeyGateOS
import KeyGateProcess
import KeyGateProof

/// Makes one refusal stand for all the requests of one command, such as `sops -d` or `make -j`.
///
/// Each request is a process of its own, so they meet in a file. It can only spare the person a
/// prompt or an attempt, and never approves. So if it cannot be used, each request simply asks.
// Unchecked because the request's thread and the command's take turns.
package final class JobRefusals: @unchecked Sendable {
  private struct Refusal: Codable, Equatable {
    /// The process group.
    let job: pid_t
    let tool: ProcessIdentity?
    let time: Moment
  }

  /// A tool's requests that follow within this many seconds belong to the one that was refused.
  private static let followUpTime = 10.0
  private static let lifetime = 3600.0
  private static let countLimit = 32

  private let location: PrivateFile?
  private let job: pid_t
  private let tool: ProcessIdentity?
  private let start = Moment.now()
  /// Locked while this request asks. The next gets its turn at the key before this one's outcome is
  /// written, and waits here for that.
  private var file: Descriptor?

  /// `job` is the process group of the command.
  package init(job: pid_t, tool: pid_t?) {
    self.job = job
    location = try? Locations.user().jobRefusals
    self.tool = tool.flatMap(ProcessIdentity.init(of:))
  }

  /// Whether an earlier request of this job was refused, and so may have cost an attempt.
  package var hasOneForThisJob: Bool { recent().contains { $0.job == job } }

  /// For a request that has its turn at the key. It throws if the person has answered already.
  package func checkBeforeAsking() throws {
    if file == nil, let opened = try? location?.openForWriting(O_RDWR) {
      // The holder may be stopped, so the wait is short.
      _ = try? WaitLimit(timeout: .seconds(1)).retry { try opened.tryLock() }
      file = opened
    }
    guard recent().contains(where: { endsThisRequest($0) }) else { return }
    file = nil
    throw KeyGateError(
      .notApproved,
      "The same command's earlier request was not approved, so this one was not made.",
      hint: "Run the command again when you are ready.")
  }

  /// Notes how the request ended, if it asked.
  package func end(wasRefused: Bool) {
    guard let file = file.take(), wasRefused else { return }
    let refusals = recent() + [Refusal(job: job, tool: tool, time: .now())]
    guard let json = try? Array(refusals.suffix(Self.countLimit)).json() else { return }
    try? json.withUnsafeBytes { try writeAll($0, to: file.raw) }
    ftruncate(file.raw, json.count)
  }

  private func endsThisRequest(_ refusal: Refusal) -> Bool {
    guard refusal.job == job else { return false }
    let delay = start.uptime - refusal.time.uptime
    let wasWaiting = delay < 0
    let isFollowUp = tool != nil && refusal.tool == tool && delay < Self.followUpTime
    return wasWaiting || isFollowUp
  }

  private func recent() -> [Refusal] {
    guard let bytes = try? location?.read(limit: 1 << 16), !bytes.isEmpty,
      let refusals = try? JSONDecoder().decode([Refusal].self, from: Data(bytes))
    else { return [] }
    let now = Moment.now()
    return refusals.filter {
      $0.time.isInSameBoot(as: now) && (0..<Self.lifetime).contains(now.uptime - $0.time.uptime)
    }
  }
}
