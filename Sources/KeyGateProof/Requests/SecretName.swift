import KeyGateOS

/// Throws unless `name` can be a secret's, in a vault or a rule.
package func checkSecretName(_ name: String) throws {
  guard (1...128).contains(name.utf8.count), name.first != "-",
    name.isAlphanumeric(or: "_.-/")
  else {
    throw KeyGateError(
      .usage, "\(name.quoted) cannot be a secret's name.",
      hint: "Use 1 to 128 of A-Z, a-z, 0-9 and _ . - /, not starting with a dash.")
  }
}
