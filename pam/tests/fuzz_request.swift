/// libFuzzer target: the input is everything that a peer says to the service.
@_cdecl("LLVMFuzzerTestOneInput")
func fuzzRequest(_ start: UnsafePointer<UInt8>, _ count: Int) -> CInt {
  let bytes = Array(UnsafeBufferPointer(start: start, count: count))
  let header = Array(bytes.prefix(Frame.headerSize))
  let hasUserID = header.dropFirst().first == Frame.Kind.accountRequest.rawValue
  guard
    let length = try? Frame.payloadLength(
      after: header, expecting: hasUserID ? .accountRequest : .request),
    let request = try? PamRequest(
      payload: Array(bytes.dropFirst(header.count).prefix(length)), hasUserID: hasUserID)
  else { return 0 }
  precondition(length <= Frame.maximumPayload && !request.user.utf8.contains(0))
  precondition(request.timeout.map { (.seconds(1) ... .seconds(3600)).contains($0) } ?? true)
  let echo = Frame(.info, text: request.service + request.service).payload
  precondition(echo.count < Frame.maximumPayload && String(validating: echo, as: UTF8.self) != nil)
  return 0
}
