// The standard library, with the hidden fields that mark object literals kept out of sight.
local allFields(o) = [name for name in std.objectFieldsAll(o) if !std.startsWith(name, '\u0001')];

std {
  // jrsonnet would print 0.1 with fewer digits than kubecfg does.
  toString(a):: if std.isNumber(a) && a != std.floor(a) then std.native('overlens.fraction')(a) else std.toString(a),
  objectFieldsAll(o):: allFields(o),
  objectFieldsEx(obj, hidden):: if hidden then allFields(obj) else std.objectFields(obj),
  objectValuesAll(o):: [o[name] for name in allFields(o)],
  objectKeysValuesAll(o):: [{ key: name, value: o[name] } for name in allFields(o)],
}
