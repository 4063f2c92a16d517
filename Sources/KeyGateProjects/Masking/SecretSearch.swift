import Glibc
import KeyGateOS

/// Finds any number of texts in a stream, in time that grows only with the stream's length.
///
/// It is Aho and Corasick's automaton: a tree with a node for each start of a text. The search stays
/// on the node of the longest such start that the stream ends with.
// Unchecked because nothing changes it after `init`.
final class SecretSearch: @unchecked Sendable {
  /// Where a search has got to, as the index of a node.
  typealias State = Int32

  /// The root is nobody's child or sibling, so its index also stands for none.
  static let root: State = 0

  private struct Node {
    /// The last byte of the start that this node stands for.
    var byte: UInt8 = 0
    /// The length of that start.
    var depth: Int32 = 0
    var firstChild = root
    var nextSibling = root
    /// The node of the longest shorter end of it that is also a start.
    var fallback = root
    /// The length of the longest text that it ends with, or 0.
    var matchLength: Int32 = 0
  }

  private static let pairCount = 1 << 16

  // These three spell out the texts, so they are wiped as a secret is.
  private let nodes: UnsafeMutablePointer<Node>
  /// The root's children, by byte.
  private let firstNodes = UnsafeMutablePointer<State>.allocate(capacity: 256)
  /// Which two bytes follow each other within the first `shortest` bytes of any text.
  private let earlyPairs = UnsafeMutablePointer<Bool>.allocate(capacity: pairCount)
  /// While any such value exists, the process writes no core dump.
  private let coreDumpBar = SecretBytes()
  private var nodeCount = 1
  private let shortest: Int

  /// None of `texts` is empty.
  init(for texts: [SecretBytes]) {
    shortest = texts.map(\.count).min() ?? 0
    nodes = .allocate(capacity: texts.reduce(1) { $0 + $1.count })
    nodes.initialize(to: Node())
    firstNodes.initialize(repeating: Self.root, count: 256)
    earlyPairs.initialize(repeating: false, count: Self.pairCount)
    for text in texts { text.withUnsafeBytes(add) }
    linkFallbacks()
  }

  deinit {
    explicit_bzero(nodes, nodeCount * MemoryLayout<Node>.stride)
    explicit_bzero(firstNodes, 256 * MemoryLayout<State>.stride)
    explicit_bzero(earlyPairs, Self.pairCount)
    nodes.deallocate()
    firstNodes.deallocate()
    earlyPairs.deallocate()
  }

  /// Reads the next piece. `found` gets the longest text that ends at each place, as offsets into the
  /// piece. One that began in an earlier piece starts below zero.
  func read(_ piece: UnsafeRawBufferPointer, from start: State, found: (Range<Int>) -> Void)
    -> State
  {
    guard nodeCount > 1 else { return Self.root }
    var state = start
    var offset = 0
    while offset < piece.count {
      if state == Self.root { offset = firstPossibleStart(in: piece, from: offset) }
      state = next(after: state, piece[offset])
      offset += 1
      let length = Int(nodes[Int(state)].matchLength)
      if length > 0 { found(offset - length..<offset) }
    }
    // A whole text that no longer one begins with leaves nothing unfinished.
    while state != Self.root, nodes[Int(state)].firstChild == Self.root {
      state = nodes[Int(state)].fallback
    }
    return state
  }

  /// How many bytes at the stream's end could still become a text.
  func unfinishedLength(at state: State) -> Int { Int(nodes[Int(state)].depth) }

  /// Passes most ordinary output in strides: every text that starts within one holds its last pair.
  private func firstPossibleStart(in piece: UnsafeRawBufferPointer, from start: Int) -> Int {
    guard shortest >= 2 else { return start }
    var offset = start
    while offset + shortest <= piece.count,
      !earlyPairs[Self.pair(in: piece, endingAt: offset + shortest - 1)]
    {
      offset += shortest - 1
    }
    return offset
  }

  private func next(after start: State, _ byte: UInt8) -> State {
    var state = start
    while true {
      let child = child(of: state, byte)
      if child != Self.root || state == Self.root { return child }
      state = nodes[Int(state)].fallback
    }
  }

  private func child(of parent: State, _ byte: UInt8) -> State {
    if parent == Self.root { return firstNodes[Int(byte)] }
    var child = nodes[Int(parent)].firstChild
    while child != Self.root, nodes[Int(child)].byte != byte {
      child = nodes[Int(child)].nextSibling
    }
    return child
  }

  private func add(_ text: UnsafeRawBufferPointer) {
    for end in 1..<shortest { earlyPairs[Self.pair(in: text, endingAt: end)] = true }
    var state = Self.root
    for byte in text {
      let known = child(of: state, byte)
      state = known == Self.root ? addChild(of: state, byte) : known
    }
    nodes[Int(state)].matchLength = Int32(text.count)
  }

  private func addChild(of parent: State, _ byte: UInt8) -> State {
    let child = State(nodeCount)
    let above = nodes[Int(parent)]
    (nodes + nodeCount).initialize(
      to: Node(byte: byte, depth: above.depth + 1, nextSibling: above.firstChild))
    nodeCount += 1
    nodes[Int(parent)].firstChild = child
    if parent == Self.root { firstNodes[Int(byte)] = child }
    return child
  }

  /// Level by level, since a node's fallback is found through those of shallower nodes.
  private func linkFallbacks() {
    var queue = [Self.root]
    var done = 0
    while done < queue.count {
      let parent = queue[done]
      done += 1
      var child = nodes[Int(parent)].firstChild
      while child != Self.root {
        let node = nodes + Int(child)
        if parent != Self.root {
          node.pointee.fallback = next(after: nodes[Int(parent)].fallback, node.pointee.byte)
        }
        let inherited = nodes[Int(node.pointee.fallback)].matchLength
        node.pointee.matchLength = max(node.pointee.matchLength, inherited)
        queue.append(child)
        child = node.pointee.nextSibling
      }
    }
  }

  private static func pair(in bytes: UnsafeRawBufferPointer, endingAt end: Int) -> Int {
    Int(bytes[end - 1]) << 8 | Int(bytes[end])
  }
}
