/// One message between `pam_keygate.so` and `keygated`: a version, a kind, a big-endian 16-bit
/// length, then the payload. `pam/pam_keygate.c` is the other end.
package struct Frame: Equatable, Sendable {
  /// What a frame carries.
  package enum Kind: UInt8, Sendable {
    // From the module.
    case request = 1
    case answer
    // From the service.
    case accepted, info, error, prompt, verdict
    /// From the module: a request for an account that it has looked up.
    case accountRequest
    /// From the module, after a request with the option `remote`: a part of the caller's arguments.
    case command
    /// It ends those. Its byte says whether the forwarded agent's socket follows, as a descriptor.
    case agent
    /// From `keygate doctor`: try the sandbox. The reply is an empty `info`, or an `error`.
    case check
    /// From the service, before a verdict that grants: the login password, for the keyring.
    case password
  }

  /// The peer sent something other than the frame that was due.
  package struct Garbled: Error {}

  package static let headerSize = 4
  /// PAM's own limit on a message or a reply.
  package static let maximumPayload = 512
  private static let version: UInt8 = 1

  package let kind: Kind
  package let payload: [UInt8]

  package init(_ kind: Kind, payload: [UInt8]) {
    precondition(payload.count <= Self.maximumPayload)
    self.kind = kind
    self.payload = payload
  }

  /// A message for the person, cut to fit one frame.
  package init(_ kind: Kind, text: String) { self = Self.frames(kind, text: text)[0] }

  /// All of a message, divided between characters so that each part fits a PAM message and its
  /// final NUL. There is at least one.
  package static func frames(_ kind: Kind, text: String) -> [Frame] {
    var full: [Frame] = []
    var payload: [UInt8] = []
    for scalar in text.unicodeScalars {
      if payload.count + scalar.utf8.count >= maximumPayload {
        full.append(Frame(kind, payload: payload))
        payload = []
      }
      payload += scalar.utf8
    }
    return full + [Frame(kind, payload: payload)]
  }

  /// The length of the payload that follows `header`, which must start a frame of this kind.
  package static func payloadLength(after header: [UInt8], expecting kind: Kind) throws(Garbled)
    -> Int
  {
    guard header.count == headerSize, header.starts(with: [version, kind.rawValue]) else {
      throw Garbled()
    }
    let length = Int(header[2]) << 8 | Int(header[3])
    guard length <= maximumPayload else { throw Garbled() }
    return length
  }

  /// Tells the module how long the wait for the key may take.
  package static func accepted(seconds: UInt16) -> Frame {
    Frame(.accepted, payload: seconds.bigEndianBytes)
  }

  package static func verdict(_ verdict: PamVerdict) -> Frame {
    Frame(.verdict, payload: [verdict.rawValue])
  }

  static func header(_ kind: Kind, length: Int) -> [UInt8] {
    [version, kind.rawValue] + UInt16(length).bigEndianBytes
  }

  package var bytes: [UInt8] { Self.header(kind, length: payload.count) + payload }
}

extension UInt16 {
  fileprivate var bigEndianBytes: [UInt8] { [UInt8(self >> 8), UInt8(self & 0xff)] }
}
