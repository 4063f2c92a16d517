import FoundationEssentials
import Testing

extension Trait where Self == TimeLimitTrait {
  /// Names a test that hangs. It is far above what any takes, so it measures no speed.
  static var timeLimited: Self {
    let isFullStress = ProcessInfo.processInfo.environment["KEYGATE_STRESS"] != nil
    return .timeLimit(.minutes(isFullStress ? 60 : 10))
  }
}
