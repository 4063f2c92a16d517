/// libcrypto refused a call that takes any input, as it does when memory runs out.
package struct LibcryptoError: Error {
  package init() {}
}

/// libcrypto's calls return 1 for success.
package func require(_ status: Int32) throws(LibcryptoError) {
  guard status == 1 else { throw LibcryptoError() }
}
