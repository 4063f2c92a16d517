import KeyGateOS
import KeyGateSimulator
import KeyGateTestSupport

extension Desk {
  /// Starts a script, and returns once one of its requests blinks and `count` more wait their turn.
  func start(_ script: String, untilWaiting count: Int, for key: VirtualKey) throws -> Child {
    key.clearRecord()
    key.configuration.touch = .manual
    let child = try launch(["sh", "-c", script])
    try eventually("\(count) in the queue: \(child.err)") {
      namesInFolder(home[".local/state/keygate/queue"]).count == count && key.isBlinking
    }
    return child
  }

  /// One operation of git's helper, for example.org.
  @discardableResult
  func gitHelper(_ operation: String, _ lines: String...) throws -> Outcome {
    let request = (["protocol=https", "host=example.org"] + lines).map { $0 + "\n" }.joined()
    return try run("credential", "git", operation, input: request)
  }
}

extension VirtualKey {
  /// Answers the request that blinks, and all that follow.
  func touchFromNowOn() {
    configuration.touch = .now
    touch()
  }
}
