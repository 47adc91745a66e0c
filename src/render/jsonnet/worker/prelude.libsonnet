// The standard library, with the hidden fields that mark object literals kept out of sight.
local allFields(o) = [name for name in std.objectFieldsAll(o) if !std.startsWith(name, '\u0001')];

std {
  objectFieldsAll(o):: allFields(o),
  objectFieldsEx(obj, hidden):: if hidden then allFields(obj) else std.objectFields(obj),
  objectValuesAll(o):: [o[name] for name in allFields(o)],
  objectKeysValuesAll(o):: [{ key: name, value: o[name] } for name in allFields(o)],
}
