import KeyGate
import KeyGateOS
import KeyGateProcess
import KeyGateSimulator
import KeyGateTestSupport

/// Runs the contestants in turn, round after round, so that drift in the machine hits all alike.
/// Returns each one's median for each of its figures.
func interleave(rounds: Int = 21, _ contestants: [() throws -> [Double]]) throws -> [[Double]] {
  for warmUp in contestants { _ = try warmUp() }
  let results = try (0..<rounds).map { _ in try contestants.map { try $0() } }
  return contestants.indices.map { contestant in
    results[0][contestant].indices.map { figure in
      results.map { $0[contestant][figure] }.sorted()[rounds / 2]
    }
  }
}

/// Milliseconds on the clock that the virtual key's record uses.
func now() -> Double { Duration.monotonicNow.milliseconds }

func time(_ body: () throws -> Void) rethrows -> Double {
  let start = now()
  try body()
  return now() - start
}

func row(_ cells: String...) {
  try? writeAll("| " + cells.joined(separator: " | ") + " |\n", to: 1)
}

func header(_ titles: String...) {
  try? writeAll(
    "\n| \(titles.joined(separator: " | ")) |\n\(String(repeating: "|---", count: titles.count))|\n",
    to: 1)
}

extension Duration {
  var milliseconds: Double { seconds * 1000 }
}

extension Double {
  func text(_ places: Int = 1) -> String {
    let scale = (0..<places).reduce(1.0) { scale, _ in scale * 10 }
    return places == 0 ? "\(Int(rounded()))" : "\((self * scale).rounded() / scale)"
  }
}

func verdict(_ value: Double, atMost limit: Double) -> String { value <= limit ? "met" : "MISSED" }
