import KeyGateMonitor
import KeyGateOS
import KeyGateRules

/// The child that matches one call's values. It is the only child that is trusted at all: taken
/// over, it could pass a value that the pattern forbids, which the person would then see and sign.
final class Matcher {
  private let sandbox: any Sandbox
  private let cancellation: Cancellation
  private var child: SandboxedChild?
  /// The plan is made again after the touch, which then need not wait for a child.
  private var verdicts: [MatcherJob: WholePattern.Verdict] = [:]

  init(in sandbox: any Sandbox, _ cancellation: Cancellation) {
    self.sandbox = sandbox
    self.cancellation = cancellation
  }

  /// Lends `body` a way to match. The child starts when it is first needed, and ends with `body`.
  func matching<Value>(_ body: (WholePattern.Match) throws -> Value) throws -> Value {
    defer { child = nil }
    return try body(verdict)
  }

  private func verdict(of pattern: WholePattern, on value: String) throws -> WholePattern.Verdict {
    let job = MatcherJob(pattern: pattern.text, value: value)
    if let known = verdicts[job] { return known }
    let matcher = try child ?? sandbox.start(.matcher)
    child = matcher
    matcher.send(job)
    var fields = try matcher.result(cancellation)
    let verdict: WholePattern.Verdict = try fields.word()
    verdicts[job] = verdict
    return verdict
  }
}
