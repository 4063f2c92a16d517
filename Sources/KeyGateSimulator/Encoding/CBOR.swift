import CVirtualKey

/// The part of CBOR that CTAP uses, read and written by libcbor.
enum CBOR: Hashable, Sendable {
  case int(Int)
  case bytes(Bytes)
  case text(String)
  case bool(Bool)
  case array([CBOR])
  case map([CBOR: CBOR])

  var int: Int? { if case .int(let value) = self { value } else { nil } }
  var bytes: Bytes? { if case .bytes(let value) = self { value } else { nil } }
  var text: String? { if case .text(let value) = self { value } else { nil } }
  var bool: Bool? { if case .bool(let value) = self { value } else { nil } }
  var array: [CBOR]? { if case .array(let value) = self { value } else { nil } }

  subscript(key: CBOR) -> CBOR? { if case .map(let map) = self { map[key] } else { nil } }

  /// The canonical form, the only one that libfido2 accepts.
  var encoded: Bytes {
    func head(_ encode: (UnsafeMutablePointer<UInt8>, Int) -> Int) -> Bytes {
      Bytes(unsafeUninitializedCapacity: 9) { $1 = encode($0.baseAddress!, 9) }
    }
    switch self {
    case .int(let value) where value < 0: return head { cbor_encode_negint(UInt64(~value), $0, $1) }
    case .int(let value): return head { cbor_encode_uint(UInt64(value), $0, $1) }
    case .bool(let value): return head { cbor_encode_bool(value, $0, $1) }
    case .bytes(let value):
      return head { cbor_encode_bytestring_start(value.count, $0, $1) } + value
    case .text(let value):
      return head { cbor_encode_string_start(value.utf8.count, $0, $1) } + value.utf8
    case .array(let items):
      return head { cbor_encode_array_start(items.count, $0, $1) } + items.flatMap(\.encoded)
    case .map(let map):
      let pairs = map.map { $0.key.encoded + $0.value.encoded }
      return head { cbor_encode_map_start(map.count, $0, $1) }
        + pairs.sorted { $0.lexicographicallyPrecedes($1) }.joined()
    }
  }

  init?(decoding bytes: Bytes) {
    var result = cbor_load_result()
    var item = cbor_load(bytes, bytes.count, &result)
    guard let root = item else { return nil }
    defer { cbor_decref(&item) }
    guard result.read == bytes.count else { return nil }
    self.init(root, depth: 0)
  }

  private init?(_ item: UnsafeMutablePointer<cbor_item_t>?, depth: Int) {
    guard let item, depth < 8 else { return nil }
    switch cbor_typeof(item) {
    case CBOR_TYPE_UINT, CBOR_TYPE_NEGINT:
      guard let value = Int(exactly: cbor_get_int(item)) else { return nil }
      self = .int(cbor_isa_uint(item) ? value : ~value)
    case CBOR_TYPE_BYTESTRING where cbor_bytestring_is_definite(item):
      let count = cbor_bytestring_length(item)
      self = .bytes(Bytes(UnsafeBufferPointer(start: cbor_bytestring_handle(item), count: count)))
    case CBOR_TYPE_STRING where cbor_string_is_definite(item):
      let text = UnsafeBufferPointer(
        start: cbor_string_handle(item), count: cbor_string_length(item))
      self = .text(String(decoding: text, as: UTF8.self))
    case CBOR_TYPE_ARRAY:
      let items = UnsafeBufferPointer(start: cbor_array_handle(item), count: cbor_array_size(item))
      let values = items.compactMap { CBOR($0, depth: depth + 1) }
      guard values.count == items.count else { return nil }
      self = .array(values)
    case CBOR_TYPE_MAP:
      var map: [CBOR: CBOR] = [:]
      for pair in UnsafeBufferPointer(start: cbor_map_handle(item), count: cbor_map_size(item)) {
        guard let key = CBOR(pair.key, depth: depth + 1),
          let value = CBOR(pair.value, depth: depth + 1), map.updateValue(value, forKey: key) == nil
        else { return nil }
      }
      self = .map(map)
    case CBOR_TYPE_FLOAT_CTRL where cbor_float_ctrl_is_ctrl(item) && cbor_is_bool(item):
      self = .bool(cbor_get_bool(item))
    default: return nil
    }
  }
}

extension CBOR: ExpressibleByIntegerLiteral, ExpressibleByStringLiteral,
  ExpressibleByDictionaryLiteral
{
  init(integerLiteral value: Int) { self = .int(value) }
  init(stringLiteral value: String) { self = .text(value) }

  /// Entries whose value is nil are left out.
  init(dictionaryLiteral entries: (CBOR, CBOR?)...) {
    self = .map(Dictionary(uniqueKeysWithValues: entries).compactMapValues { $0 })
  }
}
