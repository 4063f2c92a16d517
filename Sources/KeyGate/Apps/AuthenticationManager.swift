import KeyGateOS
import KeyGateProof
import Observation

/// A view model for an app's lock screen. Attempts and lockout are the ones that the `keygate`
/// command sees, so restarting the app restores nothing.
///
/// ```swift
/// let manager = AuthenticationManager(reason: "Open the diary")
/// await manager.authenticate(onSuccess: { showDiary() }, onFailure: { print($0.message) })
/// ```
@MainActor
@Observable
public final class AuthenticationManager {
  /// What the screen should show.
  public enum State: Sendable {
    /// Not unlocked, and ready to ask.
    case start
    case success
    case failure
    /// Too many attempts failed. It turns to `start` when the lockout ends.
    case locked
  }

  public private(set) var state = State.start
  public private(set) var remainingAttempts = Settings().attempts
  public private(set) var isAuthenticating = false
  /// In whole seconds. It ticks down while the state is `locked`.
  public private(set) var remainingLockTime = Duration.zero
  /// The last failure's message and next step.
  public private(set) var errorMessage: String?
  /// What a running request is waiting for.
  public private(set) var progress: AuthenticationProgress?

  private let context: KeyGateContext
  private let policy: Policy
  private let reason: String
  @ObservationIgnored private var request: Task<KeyGateError?, Never>?
  @ObservationIgnored private var countdown: Task<Void, Never>?

  /// Starts by reading the stored attempts, so a lockout shows without an attempt.
  public init(
    policy: Policy = .touch, reason: String = "Unlock", context: KeyGateContext = KeyGateContext()
  ) {
    self.policy = policy
    self.reason = reason
    self.context = context
    Task { await refresh() }
  }

  /// Asks the key, and returns whether it approved.
  @discardableResult
  public func authenticate() async -> Bool { await run() == nil }

  /// Asks the key, then runs `onSuccess` if it approved and `onFailure` otherwise.
  public func authenticate(onSuccess: () -> Void, onFailure: (KeyGateError) -> Void) async {
    if let error = await run() { onFailure(error) } else { onSuccess() }
  }

  /// Returns to `start`, stops a running request, and ends every grace window as `keygate lock` does.
  public func lock() async {
    request?.cancel()
    if state != .locked { returnToStart() }
    do { try await context.lock() } catch { errorMessage = error.description }
  }

  private func run() async -> KeyGateError? {
    guard !isAuthenticating else { return .promptBusy(reason.quoted) }
    isAuthenticating = true
    errorMessage = nil
    var context = context
    context.onProgress = { [weak self, forward = context.onProgress] progress in
      forward(progress)
      Task { @MainActor in if self?.isAuthenticating == true { self?.progress = progress } }
    }
    let request = Task<KeyGateError?, Never> { [context, policy, reason] in
      do throws(KeyGateError) {
        try await context.evaluatePolicy(policy, localizedReason: reason)
      } catch {
        return error
      }
      return nil
    }
    self.request = request
    let result = await withTaskCancellationHandler {
      await request.value
    } onCancel: {
      request.cancel()
    }
    let attempts = try? await self.context.attemptStatus()
    // A `lock()` that came after the touch still wins.
    let error = request.isCancelled ? .cancelled : result
    isAuthenticating = false
    progress = nil
    self.request = nil
    switch error?.code {
    case nil: state = .success
    case .cancelled: state = .start
    default: state = .failure
    }
    errorMessage = state == .failure ? error?.description : nil
    if let attempts { show(attempts) }
    return error
  }

  private func returnToStart() {
    state = .start
    errorMessage = nil
  }

  private func refresh() async {
    let before = (state, isAuthenticating)
    // A request that ran meanwhile has newer figures.
    guard let attempts = try? await context.attemptStatus(), before == (state, isAuthenticating)
    else { return }
    show(attempts)
  }

  private func show(_ attempts: AttemptStatus) {
    remainingAttempts = attempts.remaining
    remainingLockTime = .seconds(attempts.lockout.wholeSeconds)
    guard attempts.isLockedOut else {
      if state == .locked { returnToStart() }
      return
    }
    state = .locked
    guard countdown == nil else { return }
    countdown = Task { [weak self] in
      while self?.state == .locked {
        try? await Task.sleep(for: .seconds(1))
        await self?.refresh()
      }
      self?.countdown = nil
    }
  }
}
