import KeyGateHidraw
import Testing

@testable import KeyGateKeys

@Suite(.timeLimited) struct HidrawBusTests {
  @Test func onlyTheFidoUsagePageMakesAKey() {
    #expect(HidrawBus.isFido(reportDescriptor: [0x06, 0xd0, 0xf1, 0x09, 0x01]))
    #expect(HidrawBus.isFido(reportDescriptor: [0x09, 0x01, 0x07, 0xd0, 0xf1, 0, 0]))
    // A keyboard whose data happens to hold the same three bytes.
    #expect(!HidrawBus.isFido(reportDescriptor: [0x05, 0x01, 0x27, 0x06, 0xd0, 0xf1, 0x00]))
    #expect(!HidrawBus.isFido(reportDescriptor: [0x06, 0xd0]))
  }
}
