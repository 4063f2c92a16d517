import CLinux
import Glibc

/// One `Cancellation` that fires for any of several causes, which can be added as it is in use.
package struct CombinedCancellation: Sendable {
  package let cancellation: Cancellation

  package init() throws {
    cancellation = Cancellation(watching: try Descriptor(epoll_create1(Int32(EPOLL_CLOEXEC))))
  }

  /// The caller must keep `cause` alive.
  package func include(_ cause: Cancellation) throws { try add(cause.descriptor, for: EPOLLIN) }

  /// Fires when the peer closes `socket`, and not when it sends.
  package func includeHangUp(of socket: Descriptor) throws { try add(socket, for: EPOLLRDHUP) }

  private func add(_ descriptor: Descriptor, for events: EPOLL_EVENTS) throws {
    var event = epoll_event()
    event.events = events.rawValue
    try systemCall { epoll_ctl(cancellation.descriptor.raw, EPOLL_CTL_ADD, descriptor.raw, &event) }
  }
}
