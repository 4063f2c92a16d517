import KeyGate
import KeyGateOS
import KeyGateProcess

/// Where commands run: the process's main thread, which owns the terminal and the signal mask.
///
/// `MainActor` cannot serve. With an async entry point the main thread retires and work moves to a
/// pool whose threads block every signal, and the command that `exec` starts would inherit that.
@globalActor
actor CommandActor {
  static let shared = CommandActor()
  private static let idlePeriod = Duration.milliseconds(150)
  private static let executor = MainThreadExecutor()

  /// Called every so often while a command waits for the library.
  @CommandActor static var onIdle: (() -> Void)?

  nonisolated var unownedExecutor: UnownedSerialExecutor { Self.executor.asUnownedSerialExecutor() }

  /// Gives the calling thread to `command`, which must end the process.
  static func run(_ command: @escaping @CommandActor () async -> Never) -> Never {
    Task(executorPreference: executor) { await command() }
    while true {
      let wasIdle = !executor.runJobs(arrivingWithin: idlePeriod)
      if wasIdle { Task { @CommandActor in onIdle?() } }
    }
  }
}

/// Queues jobs for the thread that calls `runJobs`.
private final class MainThreadExecutor: SerialExecutor, TaskExecutor {
  private let jobs: Mailbox<UnownedJob>

  init() {
    do { jobs = try Mailbox() } catch {
      Output.report(KeyGateError(error))
      Ending.failed(status: 125).exit(as: nil)
    }
  }

  func enqueue(_ job: consuming ExecutorJob) { jobs.post(UnownedJob(job)) }

  /// Returns whether there were any.
  func runJobs(arrivingWithin limit: Duration) -> Bool {
    waitForInput(on: [jobs.descriptor.raw], for: limit)
    let waiting = jobs.takeAll()
    for job in waiting {
      job.runSynchronously(
        isolatedTo: asUnownedSerialExecutor(), taskExecutor: asUnownedTaskExecutor())
    }
    return !waiting.isEmpty
  }
}
