import Glibc
import KeyGateProof

extension VirtualKey {
  /// What a key has been asked and has done. Times are on `CLOCK_MONOTONIC`.
  package struct Record: Sendable {
    /// One request, and when it came.
    package struct Entry: Sendable {
      package let request: Request
      package let time: Duration
    }

    /// The latest requests, oldest first: at least 4,096 are kept.
    package private(set) var entries: [Entry] = []
    /// When the key began to blink, bounded like `entries`.
    package private(set) var blinkTimes: [Duration] = []
    package internal(set) var lastReplyTime: Duration?
    package internal(set) var touches = 0
    package internal(set) var pins = 0
    /// The fingers that it recognised.
    package internal(set) var matches = 0

    package var requests: [Request] { entries.map(\.request) }
    package var commands: [Command] { entries.map(\.request.command) }

    mutating func add(_ request: Request) {
      Self.append(Entry(request: request, time: .monotonicNow), to: &entries)
    }

    mutating func addBlink() { Self.append(.monotonicNow, to: &blinkTimes) }

    private static func append<Element>(_ element: Element, to list: inout [Element]) {
      if list.count == 8192 { list.removeFirst(4096) }
      list.append(element)
    }
  }
}

extension Duration {
  /// The reading of `CLOCK_MONOTONIC`, which all processes share.
  package static var monotonicNow: Duration { Duration(reading: CLOCK_MONOTONIC) }

  init(reading clock: clockid_t) {
    var time = timespec()
    clock_gettime(clock, &time)
    self = .seconds(time.tv_sec) + .nanoseconds(time.tv_nsec)
  }
}
