import KeyGate

func unlock(_ context: KeyGateContext, show: (String) -> Void) async throws {
  let updates = context.updates { try await $0.evaluatePolicy(.touch, localizedReason: "Pay") }
  for try await update in updates {
    switch update {
    case .prompt(let prompt): show(prompt.summary)
    case .progress(let progress): show(progress.message)
    case .finished(let approval): show("Approved with \(approval.keyName).")
    @unknown default: break
    }
  }
}
