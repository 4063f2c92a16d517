import Glibc
import KeyGateOS

/// A connection to a message bus. sd-bus demands that it stay on the thread that made it.
final class Bus {
  /// An interface of an object of a service.
  struct Address {
    let service: String
    let path: String
    let interface: String
  }

  /// Which bus.
  enum Kind { case session, system }

  private static let timeoutInMicroseconds: UInt64 = 2_000_000

  private let library: SDBus
  private var handle: OpaquePointer?

  init(_ kind: Kind) throws {
    guard let library = SDBus.shared else { throw SystemError(ELIBACC) }
    self.library = library
    try SDBus.check((kind == .session ? library.openUser : library.openSystem)(&handle))
  }

  deinit { _ = library.closeUnref(handle) }

  /// Readable when a signal may have come. Empty `nextSignal` before each wait.
  var descriptor: Int32 { library.getFD(handle) }

  @discardableResult
  func call(_ method: String, at address: Address, _ arguments: BusValue...) throws -> [BusValue] {
    let request = try message {
      library.newMethodCall(handle, $0, address.service, address.path, address.interface, method)
    }
    try arguments.forEach(request.append)
    let reply = try message {
      library.call(handle, request.handle, Self.timeoutInMicroseconds, nil, $0)
    }
    return try reply.readValues()
  }

  /// Asks for every signal of `service`.
  func subscribe(to service: String) throws {
    try SDBus.check(library.matchSignal(handle, nil, service, nil, nil, nil, nil, nil))
  }

  /// Nil when none is waiting. It throws once the bus has gone.
  func nextSignal() throws -> BusMessage? {
    var signal: OpaquePointer?
    while try SDBus.check(library.process(handle, &signal)) > 0 {
      if let signal { return BusMessage(signal, library) }
    }
    return nil
  }

  private func message(_ make: (SDBus.Result) -> Int32) throws -> BusMessage {
    var message: OpaquePointer?
    try SDBus.check(make(&message))
    guard let message else { throw SystemError(EBADMSG) }
    return BusMessage(message, library)
  }
}
