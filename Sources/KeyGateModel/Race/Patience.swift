/// What a request waits out, instead of failing at once.
package enum Patience: Comparable, Sendable {
  case none
  /// Wait for a usable key to be plugged in.
  case forKey
  /// Also wait out a busy key, another request and a lockout.
  case forEverything

  func waitsOut(_ error: KeyGateError, onNewKey: Bool) -> Bool {
    switch error.code {
    case .noKey, .unplugged, .keyNotEnrolled, .alreadyEnrolled, .keyUnresponsive: self >= .forKey
    // udev makes a node a moment before it grants access to it.
    case .permissionDenied: self >= .forKey && onNewKey
    case .keyBusy: self == .forEverything
    default: false
    }
  }
}
