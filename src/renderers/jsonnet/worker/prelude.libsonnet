// The standard library, where jrsonnet's differs from go-jsonnet's. In here, `std` is jrsonnet's own.

local add = std.native('overlens__add');
local modulo = std.native('overlens__modulo');
local text(value) = add('', value);
local equals = std.native('overlens__equals');
local quoted(value) = text([text(value)])[1:-1];
local hasChildren(value) = (std.isArray(value) || std.isObject(value)) && std.length(value) > 0;

// The hidden fields that mark object literals stay out of sight.
local allFields(o) = [name for name in std.objectFieldsAll(o) if !std.startsWith(name, '\u0001')];

local whiteSpace = ' \t\n\u000b\f\r\u0085\u00a0\u1680\u2028\u2029\u202f\u205f\u3000' + std.join('', std.map(std.char, std.range(8192, 8202)));

local find(value, arr) = [index for index in std.range(0, std.length(arr) - 1) if equals(arr[index], value)];
local contains(arr, value) = std.any(std.map(function(item) equals(item, value), arr));
local uniq(arr, keyF) = [arr[index] for index in std.range(0, std.length(arr) - 1) if index == 0 || !equals(keyF(arr[index - 1]), keyF(arr[index]))];

local mergePatch(target, patch) =
  local old = if std.isObject(target) then target else {};
  if !std.isObject(patch) then patch
  else {
    [name]: if std.objectHas(patch, name) then mergePatch(std.get(old, name, null, false), patch[name]) else old[name]
    for name in std.setUnion(std.objectFields(old), std.objectFields(patch))
    if !std.objectHas(patch, name) || patch[name] != null
  };

// Go's JSON writer escapes these two.
local json(written) = std.strReplace(std.strReplace(written, '\u2028', '\\u2028'), '\u2029', '\\u2029');

local yaml(value, indentsLists, quotesKeys) =
  local key(name) = if quotesKeys then quoted(name) else std.manifestYamlDoc({ [name]: 0 }, false, false)[:-3];
  // `newline` is a line break with the margin of the value's own lines.
  local write(value, newline) =
    local deeper = newline + '  ';
    local item(child) =
      if !hasChildren(child) then '- ' + write(child, newline)
      else (if std.isArray(child) then '-' + deeper else '- ') + write(child, deeper);
    local field(name) =
      local margin = if std.isArray(value[name]) && !indentsLists then newline else deeper;
      key(name) + if hasChildren(value[name]) then ':' + margin + write(value[name], margin) else ': ' + write(value[name], newline);
    if hasChildren(value) then
      std.join(newline, if std.isArray(value) then std.map(item, value) else std.map(field, std.objectFields(value)))
    else if !std.isString(value) then std.manifestJsonMinified(value)
    else if std.endsWith(value, '\n') then std.join(deeper, ['|'] + std.split(value, '\n')[:-1])
    else quoted(value);
  write(value, '\n');

local toml(root, indent) =
  local key(name) =
    local bare = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-';
    if name == '' then "''" else if std.stripChars(name, bare) == '' then name else quoted(name);
  local inline(value) =
    if value == null then error 'TOML has no null'
    else if std.isObject(value) then '{ %s }' % std.join(', ', [key(name) + ' = ' + inline(value[name]) for name in std.objectFields(value)])
    else if hasChildren(value) then '[ %s ]' % std.join(', ', std.map(inline, value))
    else if std.isArray(value) then '[]'
    else if std.isString(value) then quoted(value)
    else text(value);
  local isSection(value) = std.isObject(value) || (hasChildren(value) && std.all(std.map(std.isObject, value)));
  local body(table, path, margin) =
    local pair(name) =
      margin + key(name) + ' = ' +
      if hasChildren(table[name]) then '[\n%s\n%s]' % [std.join(',\n', [margin + indent + inline(item) for item in table[name]]), margin]
      else inline(table[name]);
    local sections(name) =
      local own = path + [key(name)];
      local section(heading, inner) =
        margin + heading % std.join('.', own) + if hasChildren(inner) then '\n' + body(inner, own, margin + indent) else '';
      if std.isObject(table[name]) then [section('[%s]', table[name])] else [section('[[%s]]', item) for item in table[name]];
    local names(wanted) = [name for name in std.objectFields(table) if isSection(table[name]) == wanted];
    std.join('\n\n', [std.join('\n', std.map(pair, names(false)))] + std.flatMap(sections, names(true)));
  if std.isObject(root) then body(root, [], '') else error 'TOML needs an object at its top';

local python(value) =
  if std.isObject(value) then '{%s}' % std.join(', ', [quoted(name) + ': ' + python(value[name]) for name in std.objectFields(value)])
  else if std.isArray(value) then '[%s]' % std.join(', ', std.map(python, value))
  else if std.isNumber(value) then text(value)
  else if std.isString(value) then quoted(value)
  else std.manifestPython(value);

local iniLines(section) = [
  name + ' = ' + text(value)
  for name in std.objectFields(section)
  for value in if std.isArray(section[name]) then section[name] else [section[name]]
];

local xml(node) =
  if std.isString(node) then node
  else
    local hasAttributes = std.length(node) > 1 && std.isObject(node[1]);
    local attributes = if hasAttributes then [' %s="%s"' % [name, text(node[1][name])] for name in std.objectFields(node[1])] else [];
    std.join('', ['<', node[0]] + attributes + ['>'] + std.map(xml, node[if hasAttributes then 2 else 1:]) + ['</', node[0], '>']);

std {
  toString(a):: text(a),
  format(str, vals):: if std.isString(str) then modulo(str, vals) else error 'the format must be a string',
  mod:: modulo,
  equals:: equals,
  primitiveEquals(x, y):: if std.isNumber(x) then equals(x, y) else std.primitiveEquals(x, y),
  assertEqual(a, b):: equals(a, b) || error 'Assertion failed. %s != %s' % [text(a), text(b)],

  objectFieldsAll(o):: allFields(o),
  objectFieldsEx(obj, hidden):: if hidden then allFields(obj) else std.objectFields(obj),
  objectValuesAll(o):: [o[name] for name in allFields(o)],
  objectKeysValuesAll(o):: [{ key: name, value: o[name] } for name in allFields(o)],

  mergePatch:: mergePatch,
  find:: find,
  contains(arr, elem):: contains(arr, elem),
  count(arr, x):: std.length(find(x, arr)),
  member(arr, x):: if std.isString(arr) then x == '' || std.member(arr, x) else contains(arr, x),
  remove(arr, elem):: local found = find(elem, arr); if found == [] then arr else std.removeAt(arr, found[0]),
  uniq(arr, keyF=function(x) x):: uniq(arr, keyF),
  set(arr, keyF=function(x) x):: uniq(std.sort(arr, keyF), keyF),

  clamp(x, minVal, maxVal):: if x < minVal then minVal else if x > maxVal then maxVal else x,
  deg2rad(x):: x * std.pi / 180,
  rad2deg(x):: x * 180 / std.pi,
  mantissa(x):: x / std.pow(2, std.exponent(x)),
  isEven(x):: std.floor(std.abs(x)) % 2 == 0,
  isOdd(x):: !self.isEven(x),

  trim(str):: std.stripChars(str, whiteSpace),
  char(n):: std.char(std.floor(n)),
  repeat(what, count):: std.repeat(what, std.max(count, 0)),
  makeArray(sz, func):: std.makeArray(std.max(sz, 0), func),
  parseInt(str):: std.parseInt(if std.startsWith(str, '+') then str[1:] else str),
  parseYaml:: std.native('overlens.parseYaml'),
  base64Decode(str):: std.decodeUTF8(std.base64DecodeBytes(str)),

  escapeStringBash(str_):: std.escapeStringBash(text(str_)),
  escapeStringDollars(str_):: std.escapeStringDollars(text(str_)),
  escapeStringJson(str_):: quoted(str_),
  escapeStringPython(str):: quoted(str),
  escapeStringXML(str_):: std.escapeStringXML(text(str_)),

  manifestJson(value):: json(std.manifestJson(value)),
  manifestJsonEx(value, indent, newline='\n', key_val_sep=': '):: json(std.manifestJsonEx(value, indent, newline, key_val_sep)),
  manifestJsonMinified(value):: json(std.manifestJsonMinified(value)),
  manifestYamlDoc(value, indent_array_in_object=false, quote_keys=true):: yaml(value, indent_array_in_object, quote_keys),
  manifestYamlStream(value, indent_array_in_object=false, c_document_end=true, quote_keys=true)::
    local documents = [yaml(document, indent_array_in_object, quote_keys) for document in value];
    '---\n' + std.join('\n---\n', documents) + if c_document_end then '\n...\n' else '\n',
  manifestToml(value):: toml(value, '  '),
  manifestTomlEx(value, indent):: toml(value, indent),
  manifestPython(v):: python(v),
  manifestPythonVars(conf):: std.join('', [name + ' = ' + python(conf[name]) + '\n' for name in std.objectFields(conf)]),
  manifestIni(ini)::
    local sections = [['[' + name + ']'] + iniLines(ini.sections[name]) for name in std.objectFields(ini.sections)];
    std.join('', [line + '\n' for line in iniLines(std.get(ini, 'main', {})) + std.flattenArrays(sections)]),
  manifestXmlJsonml(value):: xml(value),
}
