// One object whose fields exercise the language and its library, to be compared with another evaluator's result.
local base = { a: 1, b:: 2, c: self.a + self.b, d: { e: $.a }, list: [1] };
local fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2);
local count(n, total=0) = if n == 0 then total else count(n - 1, total + n) tailstrict;
local nested = { b: [1, { c: 'x y', d: [] }, [2, 3]], a: 'line\nnext\n', 'k: v': null, e: {} };
{
  apiVersion: 'v1',
  kind: 'Sample',
  metadata: { name: 'language' },
  inheritance: [base { a: 5, b::: super.b * 2, d+: { f: 'a' in super }, list+: [2] }, base + { c:: 0 }, {} { a: 1 } { a+: 1 }],
  computed: [{ [k + 'x']: k for k in ['a', 'b'] if k != 'c' }, { [null]: 1, ['a' + 'b']: 2, local x = 3, x: x }],
  fields: [
    std.objectFields(base), std.objectFieldsAll(base), std.objectFieldsEx(base, true), std.objectValuesAll(base),
    std.length(base), std.objectHasAll(base, 'b'), base == base { b:: 2 }, { a: 1 } == { a: 1 }, { a: 1 }.a,
  ],
  calls: [fib(15), count(2000), (function(a, b=a + 1) [a, b])(b=2, a=1)],
  numbers: [1e3, 0.1 + 0.2, 1 / 3, 7 % 3, -7 % 3, 1 << 40, 5 & 3, 1e21, 1.5e-7, std.floor(-1.5), std.pow(2, 0.5)],
  fractions: std.map(std.toString, [0.1, -2.5, 1e-7, 0.00012, 123456.789, 3, 'a']),
  strings: ['a' + 1, 'a' + 1.5, 'a' + [1, 'b'], 'a' + { b: null }, 'é😀'[1], 'abcdef'[1:5:2], @'a\b''c', |||
    {not: 'an object'}
      import 'nothing'
  |||],
  format: ['%05d|%-6s|%.2f|%x|%e|%%' % [42, 'ab', 3.14159, 255, 1234.5], '%(a)s' % { a: [1] }, '%s' % 1.25, '%g' % 0.5],
  text: [
    std.split('a,b,,c', ','), std.splitLimit('a,b,c', ',', 1), std.strReplace('aXbX', 'X', '--'), std.asciiUpper('aé'),
    std.substr('héllo', 1, 3), std.stripChars('  a ', ' '), std.findSubstr('aa', 'aaa'), std.lines(['a', 'b']),
    std.escapeStringJson('a"\n\u0001'), std.escapeStringBash("a'b"), std.escapeStringDollars('$a'),
  ],
  encodings: [std.base64('hello'), std.base64Decode('aGk='), std.md5('a'), std.encodeUTF8('é'), std.parseInt('-12'), std.parseHex('fF')],
  arrays: [
    std.sort([3, 1, 2], function(x) -x), std.uniq([1, 1, 2]), std.set(['b', 'a', 'b']), std.setDiff([1, 2], [2]),
    std.flattenArrays([[1], [2, [3]]]), std.join([0], [[1], [2]]), std.join('-', ['a', null, 'b']), std.range(1, 3),
    std.foldr(function(x, all) all + [x], [1, 2], []), std.mapWithIndex(function(i, x) i * x, [4, 5]), std.reverse([1, 2]),
  ],
  objects: [
    std.mergePatch({ a: { b: 1, c: 2 }, d: 1 }, { a: { b: null }, d: [1] }), std.prune({ a: [null, {}], b: { c: [] }, d: 0 }),
    std.mapWithKey(function(k, v) k + v, { a: 'b' }), std.get(base, 'b', 0), std.parseJson('{"a": [1.5, null]}'),
  ],
  manifests: [
    std.toString(nested), std.manifestJson(nested), std.manifestJsonEx(nested, ' '), std.manifestJsonMinified(nested),
    std.manifestYamlDoc(nested), std.manifestYamlDoc(nested, true), std.manifestYamlStream([nested, 1]),
    std.manifestIni({ main: { a: 1 }, sections: { s: { b: [1, 2] } } }), std.manifestPython(nested),
    std.manifestXmlJsonml(['a', { b: 'c' }, 'd']),
  ],
}
