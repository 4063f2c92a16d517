// The parts of the last release's API that only another import can name. See Library.swift.

import FoundationEssentials
import KeyGate
import Observation

func systemTypes() {
  let _: any LocalizedError.Type = KeyGateError.self
  let _: any Observable.Type = AuthenticationManager.self
  let _: KeyPath<EnrolledKey, Date> = \.enrolledAt
  let _: KeyPath<EnrolledKey, Date?> = \.lastUsed
}
