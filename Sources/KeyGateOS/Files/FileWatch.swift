import CLinux
import Glibc

/// Wakes a wait when files change. It does not say which, so whoever waits looks again.
package struct FileWatch: Sendable {
  /// A file is made in, replaced in or deleted from a folder, or the folder itself goes.
  package static let entries = IN_CREATE | IN_MOVED_TO | IN_MOVED_FROM | IN_DELETE | IN_DELETE_SELF
  /// Permissions or the number of links change. Replacing a file takes a link from the old one.
  package static let attributes = IN_ATTRIB | IN_MOVE_SELF
  /// A file has been written in place.
  package static let contents = IN_CLOSE_WRITE

  /// Readable while there is news.
  package let descriptor: Descriptor

  package init() throws(SystemError) {
    descriptor = try Descriptor(inotify_init1(Int32(IN_CLOEXEC | IN_NONBLOCK)))
  }

  /// A path that does not exist is passed over.
  package func add(_ path: String, for changes: Int32) {
    inotify_add_watch(descriptor.raw, path, UInt32(changes))
  }

  package func discardEvents() {
    var events = [UInt8](repeating: 0, count: 4096)
    while read(descriptor.raw, &events, events.count) > 0 {}
  }
}
