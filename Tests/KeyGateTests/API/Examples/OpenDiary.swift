import KeyGate

func openDiary(_ context: KeyGateContext = KeyGateContext()) async -> String {
  var context = context
  context.onProgress = { print($0.message) }
  do {
    let approval = try await context.evaluatePolicy(.touch, localizedReason: "Open the diary")
    return "Opened with \(approval.keyName)."
  } catch {
    return "\(error.message) \(error.hint)"
  }
}
