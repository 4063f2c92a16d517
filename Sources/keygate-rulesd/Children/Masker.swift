import Glibc
import KeyGateMonitor
import KeyGateOS
import KeyGateRules

/// The child that carries a command's output towards the caller, with the secrets hidden.
final class Masker {
  /// The far ends of the command's stdout and stderr.
  struct Ends {
    var ofCommand: [Descriptor] = []
    var ofCaller: [Descriptor] = []
  }

  private let child: SandboxedChild
  private let cut: Cancellation
  private var ends: Ends?

  var process: pid_t? { child.process?.id }

  /// The child has the only hold on the near ends, so each closes as its stream ends.
  init(in sandbox: any Sandbox) throws {
    cut = try Cancellation()
    var ends = Ends()
    var handed = [cut.descriptor]
    for _ in [STDOUT_FILENO, STDERR_FILENO] {
      let source = try Descriptor.widePipe()
      let destination = try Descriptor.widePipe()
      handed += [source.reader, destination.writer]
      ends.ofCommand.append(source.writer)
      ends.ofCaller.append(destination.reader)
    }
    self.ends = ends
    child = try sandbox.start(.masker, handing: handed)
  }

  /// Returns once the child is ready for output. It can be called once.
  func start(hiding secrets: [SecretBytes], _ cancellation: Cancellation) throws -> Ends {
    child.send(MaskerStep.start, secrets: secrets)
    _ = try child.result(cancellation)
    guard let ends = ends.take() else { throw SystemError(EALREADY) }
    return ends
  }

  /// A writer may be ended half way through a secret, so an unfinished last word is then left out.
  func expectCut() { cut.cancel() }

  /// Waits for the last words of what the command left running, or until one of `stops` can be read.
  func awaitQuiet(orOneOf stops: [Int32]) {
    child.send(MaskerStep.commandEnded)
    waitForInput(on: stops + [child.channel.socket.raw], for: nil)
  }

  /// Waits until the caller has been given all that the command wrote.
  func finish(_ cancellation: Cancellation) throws {
    child.send(MaskerStep.finish)
    for expected in [ChildMessage.quiet, .done] {
      guard try child.receive(by: nil, cancellation).kind == expected else {
        throw Fields.Garbled()
      }
    }
  }
}
