import FoundationEssentials

extension StoredDocument {
  /// The file's bytes.
  package func encoded() throws -> Data { try fileContents(self) }

  /// The file's bytes, with every field that a later release put in `stored` still in its place.
  /// `old` is what this release made of `stored`.
  package func encoded(keepingUnknownFieldsOf stored: Data, readAs old: Self) throws -> Data {
    let understood = try old.encoded()
    guard understood != stored else { return try encoded() }
    func tree(_ json: Data) throws -> JSONValue {
      try JSONDecoder().decode(JSONValue.self, from: json)
    }
    let merged = try tree(encoded()).adding(fieldsOf: tree(stored), missingFrom: tree(understood))
    return try fileContents(merged)
  }
}

private func fileContents(_ value: some Encodable) throws -> Data {
  try value.json(layout: .prettyPrinted) + [UInt8(ascii: "\n")]
}

extension JSONValue {
  /// A field is unknown if it is in `stored`, and was lost on the way to `understood`.
  fileprivate func adding(fieldsOf stored: JSONValue, missingFrom understood: JSONValue)
    -> JSONValue
  {
    guard case .object(var fields) = self, case .object(let storedFields) = stored,
      case .object(let understoodFields) = understood
    else { return self }
    for (name, value) in fields {
      if case .array(let records) = value {
        fields[name] = .array(
          records.map { $0.adding(fromListsIn: storedFields, understoodFields) })
      } else if let storedValue = storedFields[name], let understoodValue = understoodFields[name] {
        fields[name] = value.adding(fieldsOf: storedValue, missingFrom: understoodValue)
      }
    }
    let unknown = storedFields.filter { understoodFields[$0.key] == nil }
    return .object(fields.merging(unknown) { known, _ in known })
  }

  /// A record is found by its identity, since it can move, as a key does when it is retired.
  private func adding(fromListsIn stored: [String: JSONValue], _ understood: [String: JSONValue])
    -> JSONValue
  {
    guard let identity else { return self }
    for (name, list) in understood {
      guard case .array(let records) = list, case .array(let storedRecords)? = stored[name],
        let index = records.firstIndex(where: { $0.identity == identity }),
        storedRecords.indices.contains(index)
      else { continue }
      return adding(fieldsOf: storedRecords[index], missingFrom: records[index])
    }
    return self
  }

  /// A record in a list names itself by its `id`, or else by the `key` that it is about.
  private var identity: JSONValue? {
    guard case .object(let fields) = self else { return nil }
    return fields["id"] ?? fields["key"]
  }
}
