import Glibc
import Synchronization

/// A FIDO2 security key in software, for tests. It protects nothing.
///
/// ```swift
/// let key = VirtualKey { $0.pin = "1234"; $0.touch = .manual }
/// // Start the code under test, then:
/// key.waitUntilBlinking()
/// key.touch()
/// ```
///
/// A key starts plugged in. It answers on a thread of its own, which ends when the key is
/// unplugged or released.
public final class VirtualKey: Sendable {
  /// Opens a way to the key each time it is plugged in.
  typealias Connector = @Sendable (Configuration) throws(SimulatorError) -> any Link

  private struct Wiring {
    var port: Port?
    var pluggings = 1
    var connectors: [ObjectIdentifier: Connector] = [:]
  }

  private let memory: Memory
  private let wiring: Mutex<Wiring>

  public init(_ configuration: Configuration = Configuration()) {
    Crypto.prepare()
    memory = Memory(configuration)
    wiring = Mutex(Wiring(port: Port(memory: memory)))
  }

  /// Makes a key from the default configuration as changed by `configure`.
  public convenience init(configure: (inout Configuration) -> Void) {
    var configuration = Configuration()
    configure(&configuration)
    self.init(configuration)
  }

  deinit { unplug() }

  private var port: Port? { wiring.withLock { $0.port } }

  /// What the key is and does. A change applies at once, even to a request that is waiting.
  public var configuration: Configuration {
    get { memory.configuration }
    set {
      memory.update { $0.configuration = newValue }
      port?.wake()
    }
  }

  // MARK: Handling

  /// Touches the key. As on hardware, that does nothing unless it is blinking.
  /// - Returns: Whether it was blinking.
  @discardableResult public func touch() -> Bool { port?.touch() ?? false }

  /// Pulls the key out: its connections hang up and its device nodes go.
  public func unplug() {
    wiring.withLock {
      $0.port?.close()
      $0.port = nil
    }
  }

  /// Plugs the key in, pulling it out first if need be. This lifts the block that follows three
  /// wrong PINs in a row. The key stays out if a device node cannot be made for it.
  public func replug() {
    unplug()
    try? plug()
  }

  /// Plugs the key in unless it is in already.
  package func plug() throws(SimulatorError) {
    try wiring.withLock { wiring throws(SimulatorError) in
      guard wiring.port == nil else { return }
      let port = Port(memory: memory)
      do throws(SimulatorError) {
        for connector in wiring.connectors.values { port.add(try connector(memory.configuration)) }
      } catch {
        port.close()
        throw error
      }
      wiring.port = port
      wiring.pluggings += 1
    }
  }

  // MARK: Observing

  public var isPluggedIn: Bool { port != nil }

  /// How often it has been plugged in.
  var pluggings: Int { wiring.withLock { $0.pluggings } }

  /// Whether the key is waiting for a touch or a finger.
  public var isBlinking: Bool { port?.isBlinking ?? false }

  /// Blocks the calling thread until the key blinks.
  /// - Returns: False if `timeout` passed first.
  @discardableResult public func waitUntilBlinking(timeout: Duration = .seconds(30)) -> Bool {
    let deadline = Duration.monotonicNow + timeout
    while !isBlinking {
      guard .monotonicNow < deadline else { return false }
      usleep(1000)
    }
    return true
  }

  /// The touches and fingers that the key has consumed since the record was cleared.
  public var touchCount: Int { record.touches }

  /// The PINs, right or wrong, that the key has been sent since the record was cleared.
  public var pinCount: Int { record.pins }

  /// The wrong PINs that the key will still take. At 0 it is blocked for good.
  public var pinTriesLeft: Int {
    get { memory.update { $0.pinTries } }
    set { memory.update { $0.pinTries = newValue } }
  }

  package var fingerprintTriesLeft: Int {
    get { memory.update { $0.fingerprintTries } }
    set { memory.update { $0.fingerprintTries = newValue } }
  }

  /// The names of the fingers that the key knows, where an empty one stands for none.
  package var fingerNames: [String] { memory.update { $0.fingers.map { $0.name ?? "" } } }

  package var record: Record { memory.update { $0.record } }

  /// Forgets past requests, and sets ``touchCount`` and ``pinCount`` to 0.
  public func clearRecord() { memory.update { $0.record = Record() } }

  // MARK: Connecting

  /// A new descriptor that behaves like an opened hidraw node, for the caller to close: write a
  /// zero and a report, read a report. Nil while the key is unplugged.
  package func connect() -> Int32? {
    wiring.withLock {
      guard let port = $0.port, let (link, client) = SocketLink.pair() else { return nil }
      port.add(link)
      return client
    }
  }

  /// Attaches the key through `/dev/uhid`, now and whenever it is plugged in again.
  package func attachToKernel() throws(SimulatorError) {
    try attach(ObjectIdentifier(UHIDLink.self)) { configuration throws(SimulatorError) in
      try UHIDLink(configuration)
    }
  }

  func attach(_ id: ObjectIdentifier, _ connector: @escaping Connector) throws(SimulatorError) {
    try wiring.withLock { wiring throws(SimulatorError) in
      guard wiring.connectors[id] == nil else { return }
      if let port = wiring.port { port.add(try connector(memory.configuration)) }
      wiring.connectors[id] = connector
    }
  }

  func detach(_ id: ObjectIdentifier) { wiring.withLock { $0.connectors[id] = nil } }
}
