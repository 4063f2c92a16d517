import KeyGateOS

/// Keys that are opened while a request's files are still being read, since opening takes longest.
///
/// It saves time and decides nothing: the session makes every check, with or without it.
struct HeadStart {
  /// Held first, so that requests never compete for a key.
  let lock: PromptLock
  let keys: [KeyThread]

  /// Nil where the request looks likely to be refused or to wait.
  init?(_ engine: Engine) {
    guard (try? engine.locations.keys.open()) != nil, !engine.attempts.mayHoldLockout,
      let lock = PromptLock(ifFree: engine.locations.promptLock)
    else { return nil }
    self.lock = lock
    keys = engine.source.attachedKeys().compactMap {
      try? KeyThread(opening: $0, from: engine.source)
    }
  }
}
