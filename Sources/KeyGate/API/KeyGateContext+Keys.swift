import KeyGateAdmin
import KeyGateModel
import KeyGateOS

extension KeyGateContext {
  /// The enrolled keys.
  public func keys() async throws(KeyGateError) -> [EnrolledKey] {
    try await perform { try $0.gate.listKeys() }
  }

  /// Enrols the attached key that is not enrolled yet. If a key is enrolled already, it must
  /// approve first. The new key joins the vault where it can.
  /// - Parameters:
  ///   - name: The default is the product's name.
  ///   - policy: The least that the new credential will ever accept.
  @discardableResult
  public func enroll(name: String? = nil, policy: Policy = .touch) async throws(KeyGateError)
    -> Enrollment
  {
    try await perform {
      try $0.gate.enroll(
        name: name, policy: policy, $0.request("Enrol a key"), with: $0,
        cancellation: $0.cancellation)
    }
  }

  /// Renames a key. No key is asked.
  public func renameKey(_ name: String, to newName: String) async throws(KeyGateError) {
    try await perform { try $0.gate.rename(name, to: newName) }
  }

  /// Removes a key, from the vault too, once an enrolled key approves.
  @discardableResult
  public func removeKey(_ name: String) async throws(KeyGateError) -> Removal {
    try await perform {
      try $0.gate.remove(
        name, $0.request("Remove the key \(name.quoted)"), with: $0, cancellation: $0.cancellation)
    }
  }
}
