import Glibc
import KeyGateOS

/// The order of the requests that wait for the prompt lock. Each holds a lock on a file that is
/// named for the time at which it came, so one that dies leaves the queue.
struct PromptQueue {
  /// One request's place, until it is released.
  final class Place {
    private let queue: PromptQueue
    private let name: String
    private let file: Descriptor

    fileprivate init(in queue: PromptQueue, name: String, file: Descriptor) {
      self.queue = queue
      self.name = name
      self.file = file
    }

    deinit { unlink("\(queue.folder.path)/\(name)") }

    /// Nil once every earlier request has had its turn.
    var obstacle: KeyGateError? {
      let isBehind = queue.names.contains { $0 < name && queue.isWaiting($0) }
      return isBehind ? .promptBusy("an earlier request") : nil
    }
  }

  private let folder: PrivateFolder

  init(_ folder: PrivateFolder) { self.folder = folder }

  var isOccupied: Bool { names.contains(where: isWaiting) }

  var waitingProcesses: [pid_t] { names.filter(isWaiting).compactMap(Self.process) }

  func join() throws -> Place {
    // The offset gives every time the same number of digits, so that the names sort.
    let time = 1_000_000_000_000_000_000 + Int64(Moment.now().uptime * 1e9)
    let name = "\(time)-\(getpid())"
    // It is hidden until it is locked, or another request would take it for a dead one's.
    let draft = PrivateFile(folder: folder, name: ".\(name)")
    let file = try draft.openForWriting(O_RDWR)
    _ = try file.tryLock()
    try systemCall { rename(draft.path, "\(folder.path)/\(name)") }
    return Place(in: self, name: name, file: file)
  }

  private var names: [String] { namesInFolder(folder.path).filter { !$0.hasPrefix(".") } }

  /// A stopped process is passed over, and a dead one's file is deleted.
  private func isWaiting(_ name: String) -> Bool {
    let entry = PrivateFile(folder: folder, name: name)
    guard let file = try? entry.open() else { return false }
    guard (try? file.tryLock()) == false else {
      unlink(entry.path)
      return false
    }
    return Self.process(of: name).flatMap(ProcessStatus.init(of:))?.isStopped != true
  }

  private static func process(of name: String) -> pid_t? {
    name.split(separator: "-").last.flatMap { pid_t($0) }
  }
}
