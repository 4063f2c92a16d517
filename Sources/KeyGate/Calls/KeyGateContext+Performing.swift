import KeyGateKeys
import KeyGateOS
import KeyGateProof

extension KeyGateContext {
  /// Runs `work` with this context's services. Where it does not need the settings, broken ones
  /// give way to the defaults.
  func perform<Value: Sendable>(
    needsSettings: Bool = true, _ work: @escaping @Sendable (ContextCall) throws -> Value
  ) async throws(KeyGateError) -> Value {
    try await onOwnThread { cancellation in
      let locations = try locations()
      let settings: Settings
      do { settings = try Settings(at: locations) } catch  where !needsSettings {
        settings = Settings()
      }
      let engine = Engine(
        locations, settings: settings, source: source, timeout: timeout, cancellation: cancellation)
      var call = ContextCall(context: self, engine: engine, cancellation: cancellation)
      if settings.rememberPIN > .zero { call.engine.pinKeeper = call.agent }
      if settings.lockOnRemoval { call.agent?.startWatching() }
      return try work(call)
    }
  }

  /// Runs blocking work off the main actor and the cooperative pool.
  func onOwnThread<Value: Sendable>(
    _ work: @escaping @Sendable (Cancellation) throws -> Value
  ) async throws(KeyGateError) -> Value {
    do {
      let cancellation = try host.cancellation ?? Cancellation()
      return try await withTaskCancellationHandler {
        try await withCheckedThrowingContinuation { continuation in
          do {
            let thread = try WorkerThread {
              continuation.resume(with: Result { try work(cancellation) })
            }
            thread.detach()
          } catch { continuation.resume(throwing: error) }
        }
      } onCancel: {
        cancellation.cancel()
      }
    } catch { throw KeyGateError(error) }
  }
}
