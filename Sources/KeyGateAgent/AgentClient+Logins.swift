import KeyGateOS

// git stores each login that has worked, even one that it was just given. To know that with no touch,
// the agent keeps a digest for a few minutes. It releases nothing and allows nothing.
extension AgentClient {
  /// Best effort: without it, storing the same login takes a touch.
  package func noteGiven(_ digest: SecretBytes, from secret: String) {
    _ = try? ask(.noteLogin(secret: secret), secrets: [digest], over: start())
  }

  package func wasJustGiven(_ digest: SecretBytes, from secret: String) -> Bool {
    guard case .done = ask(.checkLogin(secret: secret), secrets: [digest])?.message else {
      return false
    }
    return true
  }
}
