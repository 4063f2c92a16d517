import Glibc
import KeyGateOS
import KeyGateWire

/// A socket in a private folder, at which one process of this user listens for the others.
package struct UserSocket: Sendable {
  /// The listening end. No other process can listen there while it exists.
  package final class Listener: Sendable {
    /// Readable when a peer waits.
    package let socket: Descriptor
    package let lock: Descriptor
    private let path: String

    fileprivate init(_ socket: Descriptor, lock: Descriptor, path: String) {
      self.socket = socket
      self.lock = lock
      self.path = path
    }

    deinit { if isReachable { unlink(path) } }

    /// Keeps the socket in its place when this process ends.
    package func leaveToAnotherProcess() { _ = Unmanaged.passRetained(self) }

    /// False once the folder has been emptied, as it is at logout.
    package var isReachable: Bool {
      access(path, F_OK) == 0 && (try? lock.status().st_nlink) != 0
    }

    /// Nil if no peer waits, or it is another user's.
    package func accept() -> Channel? {
      try? Channel(socket.accept())
    }
  }

  private let folder: PrivateFolder
  private let name: String

  package init(named name: String, in folder: PrivateFolder) {
    self.folder = folder
    self.name = name
  }

  package var path: String { "\(folder.path)/\(name).socket" }

  /// Nil unless a process of this user listens.
  package func connect() -> Channel? {
    guard let folder = try? folder.open() else { return nil }
    defer { withExtendedLifetime(folder) {} }
    return try? Channel(Descriptor.unixSocket(at: path(in: folder), Glibc.connect))
  }

  /// Nil if another process listens already.
  package func listen() throws -> Listener? {
    let lock = try PrivateFile(folder: folder, name: "\(name).lock").openForWriting(O_RDWR)
    guard try lock.tryLock() else { return nil }
    let opened = try folder.create()
    defer { withExtendedLifetime(opened) {} }
    let socket = try Descriptor.listening(at: path(in: opened), mode: 0o600)
    return adopt(socket, lock: lock)
  }

  /// The listener that another process made, from its two descriptors.
  package func adopt(_ socket: Descriptor, lock: Descriptor) -> Listener {
    Listener(socket, lock: lock, path: path)
  }

  /// Going through the descriptor reaches the folder that was checked, however long its path is.
  private func path(in folder: Descriptor) -> String {
    "/proc/self/fd/\(folder.raw)/\(name).socket"
  }
}
