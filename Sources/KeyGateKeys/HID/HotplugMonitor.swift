import CUdev

/// Wakes a wait when udev announces a hidraw node. Containers get no such events, so whoever
/// waits rescans on a timer too.
final class HotplugMonitor: ArrivalMonitor {
  private let udev = udev_new()
  private let monitor: OpaquePointer?

  init() {
    monitor = udev.flatMap { udev_monitor_new_from_netlink($0, "udev") }
    guard let monitor else { return }
    udev_monitor_filter_add_match_subsystem_devtype(monitor, "hidraw", nil)
    udev_monitor_enable_receiving(monitor)
  }

  deinit {
    udev_monitor_unref(monitor)
    udev_unref(udev)
  }

  /// -1, which `poll` passes over, when there is no monitor.
  var descriptor: Int32 { monitor.map(udev_monitor_get_fd) ?? -1 }

  func discardEvents() {
    while let device = monitor.flatMap(udev_monitor_receive_device) { udev_device_unref(device) }
  }
}
