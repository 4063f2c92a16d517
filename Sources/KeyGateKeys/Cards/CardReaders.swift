import FoundationEssentials
import KeyGateOS
import KeyGateProof

/// The cards on a service's readers, as keys.
package final class CardReaders: KeyOpener {
  private static let pathPrefix = "pcsc:"

  private let service: any CardService
  /// pcscd counts afresh each time that it starts, so its counts alone could name two cards alike.
  private let connection = randomBytes(9).base64EncodedString()

  package init(_ service: any CardService) { self.service = service }

  package func readers(_ cancellation: Cancellation) -> [ReaderState] {
    service.readers(cancellation)
  }

  /// It stands for the card only until that is lifted.
  func card(on reader: ReaderState) -> KeyNode {
    KeyNode(
      path: Self.pathPrefix + reader.name, product: "Card",
      plugID: "\(KeyNode.cardPrefix)\(connection):\(reader.events)")
  }

  package func open(_ node: KeyNode, cancellation: Cancellation) throws -> any Authenticator {
    let name = String(node.path.dropFirst(Self.pathPrefix.count))
    return try FidoDevice.open(node, cancellation: cancellation) {
      let card = try service.connect(to: name, cancellation)
      // Checked with the card held, since another could have taken its place just before.
      guard readers(cancellation).contains(where: { $0.hasCard && self.card(on: $0) == node })
      else { throw KeyGateError.cardLeft }
      return CardLink(card, cancellation: cancellation)
    }
  }
}

extension AuthenticatorSource {
  /// The names of the card readers, which are untrusted text. It throws if there is none, and says why.
  package func readerNames(_ cancellation: Cancellation) throws -> [String] {
    let names: [String]
    do {
      guard let readers = try cardReaders(cancellation) else { throw ReaderTrouble.noService }
      names = readers.readers(cancellation).map(\.name)
    } catch let trouble as ReaderTrouble { throw KeyGateError.readersUnusable(trouble) }
    guard !names.isEmpty else { throw KeyGateError.noReader }
    return names
  }
}
