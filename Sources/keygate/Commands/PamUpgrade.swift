import KeyGate
import KeyGateOS
import KeyGatePAMEditor
import KeyGateStore

extension Run {
  /// Installers run it, so it says nothing unless an account is new on the list.
  func pamUpgrade() throws {
    try Account.requireRoot()
    let names = try SystemStore().upgrade().map(\.escaped)
    guard !names.isEmpty else { return }
    try Output.success(
      "These accounts must now use a key even if theirs are lost: \(names.joined(separator: ", "))."
    )
  }
}
