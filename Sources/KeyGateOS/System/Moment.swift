import Glibc

/// A point in time on both clocks: boot time, which counts suspend and cannot be set, and wall
/// time, which outlives a reboot.
package struct Moment: Codable, Equatable, Sendable {
  package var boot: String
  package var uptime: Double
  package var wall: Double

  package init(boot: String, uptime: Double, wall: Double) {
    self.boot = boot
    self.uptime = uptime
    self.wall = wall
  }

  package static func now() -> Moment {
    Moment(boot: bootID, uptime: read(CLOCK_BOOTTIME), wall: read(CLOCK_REALTIME))
  }

  package func adding(_ seconds: Double) -> Moment {
    Moment(boot: boot, uptime: uptime + seconds, wall: wall + seconds)
  }

  /// Without `/proc` no boot is known to be the same one, so only wall time is trusted.
  package func isInSameBoot(as other: Moment) -> Bool { !boot.isEmpty && boot == other.boot }

  private static let bootID = String(
    decoding: contentsOfSmallFile("/proc/sys/kernel/random/boot_id")?.dropLast() ?? [],
    as: UTF8.self)

  package static func read(_ clock: clockid_t) -> Double {
    var time = timespec()
    clock_gettime(clock, &time)
    return Double(time.tv_sec) + Double(time.tv_nsec) / 1e9
  }
}
