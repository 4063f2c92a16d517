import FoundationEssentials

/// From the kernel, through the standard library's generator.
package func randomBytes(_ count: Int) -> Data {
  Data((0..<count).map { _ in UInt8.random(in: 0...255) })
}
