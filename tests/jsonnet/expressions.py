"""Seeded random calls of every function of jsonnet's `std`, and of its operators."""

import json
import random

STRINGS = [
    "", "a", "ab", "web", "Hello World", " padded\t\n", "a,b,,c", "a/b/c.txt", "aaa", "é ü 世界", "😀", "one\ntwo\n", "one\n\ntwo",
    "\n", 'say "hi"', "it's", "<a&b>", "true", "No", "null", "1.10", "007", "12", "-3", "0x1F", "1e3", "a: b", "# c", "- d",
    "$HOME", "back\\slash", "2024-01-02", "a-b_c", "\u007f\u0085\u0001", "\u2028", "\u00a0x\u00a0", "-", ".5", "~", "ß",
]  # fmt: skip
NUMBERS = [
    "0", "1", "2", "3", "-1", "-7", "10", "255", "1000", "1000000", "0.1", "0.97", "0.5", "1.5", "2.5", "-2.5", "-0.001", "1e-7", "99.995",
    "1234567", "123456789012", "1e21", "1e100", "(0.1 + 0.2)", "0.3", "(1 / 3)", "1e-20", "(-0)",
]  # fmt: skip
KEYS = ["a", "b", "c", "name", "a10", "B", "x-y", "with space", "1", "true", "", "é", "1.5", "0x1", "a.b/c", "2024-01-02"]
CHOICES = {
    "small": ["0", "1", "2", "3", "5", "-1"],
    "note": ['"traced"'],
    "bool": ["true", "false"],
    "char": ['"a"', '","', '"/"', '" "', '"é"', '"aa"'],
    "unary": ["function(x) x", "function(x) [x]", "std.toString", "function(x) std.type(x)"],
    "binary": ["function(x, y) [x, y]", "function(x, y) x + '' + y"],
    "test": ["std.isString", "function(x) x == 1", "function(x) true"],
    "order": ["function(x) x", "function(x) -x", "function(x) std.floor(x) % 2"],
    "digits": ['"0"', '"17"', '"-12"', '"007"', '"ff"', '"FF"', '"9007199254740993"', '"+1"', '""', '"1.5"'],
    "encoded": ['""', '"YQ=="', '"aGVsbG8="', '"w6k="', '"aGVsbG8"', '"/w=="'],
    "bytes": ["[]", "[97, 98]", "[195, 169]", "[255, 0]"],
    "indent": ['""', '"  "', '"\\t"'],
    "xml": ["['a']", "['a', {b: 1, c: 'x'}, 'text', ['d', 'more']]", "['a', {n: 0.1}, '<&>']"],
    "ini": ["{sections: {}}", "{main: {a: 0.1, b: ['x', 2]}, sections: {s: {c: true, d: {e: 0.1}, f: null}, t: {}}}"],
    "yaml": [json.dumps(text) for text in [
        "a: 1", "[1, 2.5, x]", "a: yes\nb: 'no'\nc: off", "---\na: 1\n", "a: 1\n---\nb: 2\n", "a: 1\n---\n", "# only\n", "",
        "a: 010\nb: 0x1F\nc: 1e3\nd: 1_000\ne: 0o17", "a: &x {b: 1}\nc: *x\nd: {<<: *x, e: 2}", "a: |\n  x\n  y\n", "1: a\ntrue: b",
        "a: 2024-01-02", "a: ~\nb:", "a: 1\na: 2", "a: [", "text", "---\n---\na: 1", "# c\n---\na: 1", "y: n", "a: 12345678901234567890",
    ]],
}  # fmt: skip
SIGNATURES = {
    "abs acos asin atan ceil cos deg2rad exp exponent floor isDecimal isEven isInteger isOdd log log10 log2 mantissa "
    "rad2deg round sign sin sqrt tan char": ["number"],
    "atan2 hypot max min mod modulo pow": ["number number"],
    "clamp": ["number number number"],
    "all any": ["bools"],
    "xor xnor": ["bool bool"],
    "asciiLower asciiUpper base64 encodeUTF8 escapeStringBash escapeStringDollars escapeStringJson escapeStringPython "
    "escapeStringXML isEmpty md5 sha1 sha256 sha3 sha512 stringChars trim length": ["string"],
    "escapeStringBash escapeStringDollars escapeStringJson escapeStringPython escapeStringXML": ["any"],
    "codepoint": ["char"],
    "endsWith startsWith equalsIgnoreCase findSubstr resolvePath lstripChars rstripChars stripChars member": ["string string", "string char"],
    "split": ["string char"],
    "splitLimit splitLimitR": ["string char small"],
    "strReplace": ["string char string"],
    "substr": ["string small small"],
    "repeat": ["string small", "list small"],
    "base64 decodeUTF8": ["bytes"],
    "base64Decode base64DecodeBytes": ["encoded"],
    "parseHex parseInt parseOctal": ["digits"],
    "parseJson": ["json"],
    "parseYaml": ["yaml", "yaml", "json"],
    "isArray isBoolean isFunction isNull isNumber isObject isString type toString prune id length manifestJson "
    "manifestJsonMinified manifestPython manifestYamlDoc flattenDeepArray": ["any"],
    "assertEqual equals primitiveEquals mergePatch": ["any any", "number number", "object object"],
    "manifestJsonEx": ["any indent", "any indent indent char"],
    "manifestYamlDoc": ["object bool bool"],
    "manifestYamlStream": ["list", "list bool bool bool"],
    "manifestToml manifestPythonVars objectFields objectFieldsAll objectKeysValues objectKeysValuesAll objectValues "
    "objectValuesAll": ["object"],
    "manifestTomlEx": ["object indent"],
    "manifestIni": ["ini"],
    "manifestXmlJsonml": ["xml"],
    "objectFieldsEx": ["object bool"],
    "objectHas objectHasAll objectRemoveKey get": ["object key"],
    "objectHasEx": ["object key bool"],
    "get": ["object key any bool"],
    "mapWithKey": ["binary object"],
    "avg sum maxArray minArray sort set uniq reverse": ["numbers"],
    "maxArray minArray sort set uniq lines deepJoin": ["strings"],
    "maxArray minArray sort set uniq": ["numbers order"],
    "contains count member remove": ["list any", "numbers number"],
    "find": ["any list", "number numbers"],
    "removeAt": ["list small"],
    "filter": ["test list"],
    "filterMap": ["test unary list"],
    "map flatMap": ["unary list", "unary string"],
    "mapWithIndex": ["binary list", "binary string"],
    "foldl foldr": ["binary list any", "binary string any"],
    "flattenArrays": ["lists"],
    "join": ["string strings", "list lists"],
    "makeArray": ["small unary"],
    "range": ["small small"],
    "slice": ["list small small small", "string small small small"],
    "setDiff setInter setUnion": ["set set"],
    "setMember": ["number set"],
    "trace": ["note any"],
}


class Writer:
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def several(self, kind, depth):
        return "[" + ", ".join(self.value(kind, depth - 1) for _ in range(self.chance.randrange(4))) + "]"

    def value(self, kind, depth=2):
        pick = self.chance.choice
        if kind in CHOICES:
            return pick(CHOICES[kind])
        match kind:
            case "any":
                simple = ["string", "string", "number", "number", "bool", "null"]
                return self.value(pick(simple + ["list", "object"] * 2 if depth > 0 else simple), depth)
            case "null":
                return "null"
            case "number":
                return pick(NUMBERS)
            case "string" | "key":
                return json.dumps(pick(STRINGS if kind == "string" else KEYS[:5]), ensure_ascii=False)
            case "list":
                return self.several("any", depth)
            case "set":
                return f"std.set({self.several('number', depth)})"
            case "json":
                return f"std.manifestJsonMinified({self.value('any')})"
            case "object":
                keys = self.chance.sample(pick([KEYS, KEYS[:5]]), self.chance.randrange(4))
                fields = (json.dumps(key) + pick([": "] * 6 + [":: "]) + self.value("any", depth - 1) for key in keys)
                return "{" + ", ".join(fields) + "}"
        return self.several(kind.removesuffix("s"), depth)

    def formatting(self):
        pick = self.chance.choice
        conversion = pick("sssdiouxXeEfFgGc%")
        # go-jsonnet prints a wrong number for %.0g.
        precision = pick(["", "", ".1" if conversion in "gG" else ".0", ".2", ".5"])
        field = pick(["", "", "0", "-", "+", " ", "#"]) + pick(["", "", "5", "12"]) + precision + conversion
        value = self.value({"s": "any", "c": "char"}.get(conversion, "number"))
        forms = [f"'<%{field}>' % [{value}]", f"std.format('%(k){field}', {{k: {value}}})"]
        return f"'%{field}' % []" if conversion == "%" else pick(forms)

    def operation(self):
        pick = self.chance.choice
        kinds, operators = pick([
            ("string any", "+ == !="), ("any string", "+"), ("any any", "== !="), ("string string", "< >="), ("numbers numbers", "+ < =="),
            ("number number", "+ - * / % == != < <= & | ^ << >>"), ("object object", "+ =="), ("key object", "in"),
        ])  # fmt: skip
        left, right = (self.value(kind) for kind in kinds.split())
        return f"({left} {pick(operators.split())} {right})"


def expressions(seed, rounds):
    """Pairs of a topic and an expression."""
    writer = Writer(seed)
    found = {}
    for _ in range(rounds):
        for names, signatures in SIGNATURES.items():
            for name in names.split():
                for signature in signatures:
                    found[f"std.{name}({', '.join(writer.value(kind) for kind in signature.split())})"] = name
        for _ in range(25):
            found[writer.formatting()] = "format"
            found[writer.operation()] = "operator"
    return [(topic, code) for code, topic in found.items()]
