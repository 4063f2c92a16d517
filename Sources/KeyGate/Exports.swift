// The public types that lower layers declare. `import KeyGate` gives these and no others of theirs.

@_exported import struct KeyGateAdmin.Availability
@_exported import enum KeyGateAdmin.BiometryType
@_exported import struct KeyGateAdmin.Enrollment
@_exported import struct KeyGateAdmin.Removal
@_exported import struct KeyGateEngine.Approval
@_exported import struct KeyGateModel.AttemptStatus
@_exported import enum KeyGateModel.AuthenticationProgress
@_exported import struct KeyGateModel.EnrolledKey
@_exported import enum KeyGateModel.KeyAbility
@_exported import struct KeyGateModel.KeyGateError
@_exported import struct KeyGateModel.PINRequest
@_exported import enum KeyGateModel.Policy
@_exported import class KeyGateOS.SecretBytes
