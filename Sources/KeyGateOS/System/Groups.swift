import Glibc

extension Account {
  /// All of its groups, as the user database has them now.
  package var groups: [gid_t] {
    guard let group else { return [] }
    var count: Int32 = 0
    // With no room it only counts.
    var groups = [group]
    getgrouplist(name, group, &groups, &count)
    groups = Array(repeating: group, count: Int(count))
    return getgrouplist(name, group, &groups, &count) > 0 ? groups : [group]
  }
}

/// Nil if the user database has no such group.
package func groupID(named name: String) -> gid_t? {
  // The entry lists every member.
  var buffer = [CChar](repeating: 0, count: 1 << 20)
  var entry = group()
  var found: UnsafeMutablePointer<group>?
  let failure = getgrnam_r(name, &entry, &buffer, buffer.count, &found)
  return failure == 0 && found != nil ? entry.gr_gid : nil
}
