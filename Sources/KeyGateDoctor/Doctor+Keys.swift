import KeyGateInventory

// The check of where a key or a spare is missing, or left behind.
extension Doctor {
  func keyGaps() -> [Finding] {
    guard engine.locations.account == nil else { return [] }
    // A store that cannot be read is another check's finding.
    let inventory = try? KeyInventory(engine, system: systemKeys) { keys in
      let hasOtherStore = systemKeys?.keys.isEmpty == false
      return hasOtherStore ? try AttachedDevice.survey(among: keys, on: engine, cancellation) : []
    }
    var seen = Set<KeyGap.Kind>()
    return (inventory?.gaps ?? []).filter { seen.insert($0.kind).inserted }.map { gap in
      let naming = gap.key == nil ? "" : "`keygate list --everywhere` names it. "
      return Finding(
        "keys", gap.kind == .leftBehind ? .fault : .note, gap.message(naming: false),
        fix: naming + gap.fix)
    }
  }
}
