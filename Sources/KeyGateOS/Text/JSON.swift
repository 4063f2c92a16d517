import FoundationEssentials

extension Encodable {
  package func json(
    layout: JSONEncoder.OutputFormatting = [],
    keys: JSONEncoder.KeyEncodingStrategy = .useDefaultKeys
  ) throws -> Data {
    let encoder = JSONEncoder()
    encoder.keyEncodingStrategy = keys
    encoder.outputFormatting = layout.union([.sortedKeys, .withoutEscapingSlashes])
    return try encoder.encode(self)
  }
}
