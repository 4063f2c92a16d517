import KeyGateProof

extension Patience {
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
