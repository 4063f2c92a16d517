import Glibc
import KeyGateHidraw
import KeyGateOS
import KeyGateProof
import KeyGateWire

/// The attached keys, as a child with no files has them: the monitor finds and opens each.
package struct MonitorBus: KeyBus {
  private let monitor: MonitorLink

  package init(_ monitor: MonitorLink) { self.monitor = monitor }

  package func scan() -> [KeyNode] {
    (try? monitor.ask(.listKeys) { try $0.receive([KeyNode].self, by: nil).message }) ?? []
  }

  package func open(_ node: KeyNode) throws(SystemError) -> Descriptor {
    do {
      return try monitor.ask(.openKey, [node.plugID]) { channel in
        let failure = try channel.receive(Int32.self, by: nil).message
        guard failure == 0 else { throw SystemError(failure) }
        return try channel.socket.receiveDescriptor(by: nil)
      }
    } catch { throw error as? SystemError ?? SystemError(EIO) }
  }
}
