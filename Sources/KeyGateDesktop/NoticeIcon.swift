/// A white key on a coloured disc. It travels as pixels, since an icon's name finds nothing on a
/// desktop with no icon theme.
enum NoticeIcon {
  struct Colour {
    static let blue = Colour(channels: [28, 113, 216])
    static let red = Colour(channels: [192, 28, 40])

    fileprivate let channels: [Double]
  }

  private typealias Point = (x: Double, y: Double)

  /// Width, height, bytes in a row, whether there is alpha, bits in a channel, channels, pixels.
  static let signature = "iiibiiay"
  private static let size: Int32 = 48

  static func image(_ colour: Colour) -> BusValue {
    let steps = (0..<size).map { Double($0) + 0.5 }
    let pixels = steps.flatMap { y in steps.flatMap { x in pixel(at: (x, y), on: colour) } }
    return .container(
      .structure, signature: signature,
      [
        .signed(size), .signed(size), .signed(size * 4), .flag(true), .signed(8), .signed(4),
        .container(.array, signature: "y", pixels.map(BusValue.byte)),
      ])
  }

  private static func pixel(at point: Point, on colour: Colour) -> [UInt8] {
    func distance(from start: Point, to end: Point? = nil) -> Double {
      let across = max(start.x - point.x, point.x - (end ?? start).x, 0)
      let down = max(start.y - point.y, point.y - (end ?? start).y, 0)
      return (across * across + down * down).squareRoot()
    }
    // How much of the pixel a shape covers, given how far outside its edge the pixel is.
    func cover(_ outside: Double) -> Double { min(max(0.5 - outside, 0), 1) }

    let ring = abs(distance(from: (15, 24)) - 6)
    let shaft = distance(from: (22, 24), to: (39, 24))
    let teeth = [32.0, 39].map { distance(from: ($0, 24), to: ($0, 30)) }
    let white = cover(min(ring, shaft, teeth[0], teeth[1]) - 2)
    let alpha = cover(distance(from: (24, 24)) - 23.5)
    return colour.channels.map { UInt8($0 + (255 - $0) * white) } + [UInt8(255 * alpha)]
  }
}
