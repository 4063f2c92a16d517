import Glibc

/// A library loaded at run time, so that building KeyGate needs none of its headers.
// Unchecked because the handle is never closed, and the loader is thread-safe.
package struct SharedLibrary: @unchecked Sendable {
  private let handle: UnsafeMutableRawPointer

  package init?(_ name: String) {
    guard let handle = dlopen(name, RTLD_NOW) else { return nil }
    self.handle = handle
  }

  /// `Function` must be the symbol's `@convention(c)` type.
  package func function<Function>(_ name: String, as _: Function.Type) -> Function? {
    dlsym(handle, name).map { unsafeBitCast($0, to: Function.self) }
  }
}
