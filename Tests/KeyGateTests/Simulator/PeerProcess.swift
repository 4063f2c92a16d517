import Foundation
import KeyGateSimulator
import KeyGateTestSupport

/// Runs other programs against the virtual key.
enum Peer {
  static let simulator = "\(Desk.programs)/keygate-sim"

  /// Runs blocking work off the cooperative pool.
  static func blocking<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws
    -> Value
  {
    try await withCheckedThrowingContinuation { continuation in
      Thread.detachNewThread { continuation.resume(with: Result(catching: work)) }
    }
  }

  /// Runs a command with no terminal, so that a tool reads its PIN from `input`.
  static func run(
    _ command: [String], input: String = "", environment: [String: String] = [:]
  ) async throws -> Outcome {
    try await blocking {
      let directory = try Directory(temporary: "keygate-peer")
      defer { directory.remove() }
      let path = ["PATH": ProcessInfo.processInfo.environment["PATH"] ?? ""]
      return try Child(
        command.map { Array($0.utf8) }, environment: environment.merging(path) { own, _ in own },
        folder: directory.path, files: "\(directory.path)/stream", input: Array(input.utf8),
        columns: nil
      ).wait()
    }
  }
}

extension Outcome {
  var lines: [String] { out.split(separator: "\n").map(String.init) }
}
