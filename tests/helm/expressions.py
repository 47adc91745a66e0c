"""Seeded random templates that reach every function whose result does not change from run to run."""

import json
import random

STRINGS = [
    "", "a", "web", "Hello World", " padded ", "a,b,,c", "a.b.c", "x-y_z", "fooBarHTTP2Server", "HTTP20xOK", "_a__b-",
    "Duration2m3s", "é ü 世界", "line one\nline two\n", "\n lead", "tab\there", 'say "hi"', "it's", "<a&b>", "true", "no",
    "null", "1.10", "007", "12", "-3", "0x1F", "2.50", "3.0", "1e3", "a: b", "# c", "- d", "*", "%d", "2024-01-02", "~",
    "a very long sentence that goes on and on, well past the eighty columns at which a line of YAML is folded in two",
    "/usr/../etc//x.tar.gz", "dir/", "aGVsbG8=", "aGVsbG8", "NBSWY3DP", "back\\slash", "key", "name", "<<", "=", "1:30",
]  # fmt: skip
KEYS = ["a", "b", "c", "name", "a10", "a2", "B", "x-y", "with space", "1"]
SPECIAL = {
    "pattern": ["[a-z]+", r"\d+", "^a", r"(\w)(\w)", ",", "", "x*", r"\s", "(?i)HELLO", "[", r"\.", "(?P<n>o+)", "$"],
    "replacement": ["-", "$1", "${2}_${1}", "$n", "$$", "", "$1x"],
    "version": ["1.2.3", "v1.2", "1", "0.2.5", "0.0.3", "1.2.3-rc.1", "v1.30.2-gke.100", "2.0.0+b.1", "1.19.0-0", "x", ""],
    "range": [">=1.2.0", "^1.2", "~1.2.3", "<1.19-0", ">=1.19-0", "1.x", "*", ">1, <3", "^0.2", "^0.0.3", "!=1.2.3", "<=1.2",
              "1.2 - 1.4", ">1.2.x || <0.1", "~0", ">=1.2.3-0", "=1.2", ">1.2", "<1.x", "^1.2.3-0", "what", "~1"],
    "url": ["https://u:p%40@host.example:8443/a%20b?q=1&r=2#top", "host:80", "/only/path", "mailto:a@b", "http://[::1]:80/",
            "a b", "http://h:x/", "//h/p", "HTTP://H"],
    "layout": ["2006-01-02", "Jan _2 15:04:05", "2006-01-02T15:04:05Z07:00", "Monday, 02 January 06 3:4PM -0700", "15:04:05.000 MST"],
    "date": ["2024-02-29", "2023-12-31T23:59:58Z", "2023-06-01T01:02:03+02:00", "nope"],
    "duration": ["1h30m", "-90s", "36h", "9000h", "1.5h", "95", "0", "later"],
    "zone": ["UTC", "Europe/Paris", "Nowhere"],
    "format": ["%s", "%v", "%d", "%q", "%5s|%-5s|", "%05d", "%.2f", "%8.3f", "%e", "%g", "%x", "%t", "%T", "%v-%v", "100%%", "%",
               "%[2]v %[1]v", "%+d", "%.3s", "%#v", "%c", "%.3g", "%*d", "%o %b", "%#x", "plain", "%!", "%+v", "%U"],
    "yaml": ["a: 1\nb: [x, yes, 1.0]\n", "- 1\n- {k: v}\n", "", "plain", "a: &x {b: 1}\nc: *x\n", "y: 0x10\nn: ~", "a: 1\na: 2",
             "# c", "---\n# c\n---\na: 1", "a: 1\n---\nb: [", "  a: 1\nb: 2"],
    "json": ['{"a": [1, 2.5, null], "b": {"c": "<"}}', "[1, \"x\"]", "null", "3", "", '"s"'],
    "toml": ['a = 1\nb = "x"\n[t]\nc = [1.5, 2.5]\n', ""],
    "template": ["{{ .Values.text }}!", "plain", "{{ .Values.absent }}", '{{ define "in" }}<{{ . }}>{{ end }}{{ include "in" 1 }}', "{{"],
    "kind": ["string", "map", "slice", "float64", "int", "invalid", "bool", "[]interface {}", "map[string]interface {}"],
    "style": ["pin", "long", "maximum", "odd"],
    "key": KEYS,
}  # fmt: skip

# By result: the names of functions, and the kinds of their arguments. A kind with `*` comes any number of times.
FUNCTIONS = {
    "string": [
        ("trim upper lower title untitle nospace initials swapcase snakecase camelcase kebabcase b64enc b64dec b32enc sha1sum "
         "sha256sum sha512sum adler32sum base dir clean ext osBase osDir osClean osExt regexQuoteMeta getHostByName", "string"),
        ("trimAll trimall trimPrefix trimSuffix", "string string"),
        ("trunc abbrev repeat indent nindent wrap", "small string"),
        ("substr abbrevboth", "small small string"),
        ("wrapWith", "small string string"), ("replace", "string string string"), ("plural", "string string small"),
        ("quote squote cat print println html js urlquery", "any*"),
        ("toString toJson mustToJson toPrettyJson mustToPrettyJson toRawJson mustToRawJson toYaml mustToYaml toYamlPretty "
         "typeOf kindOf duration", "any"),
        ("toToml mustToToml", "map"), ("printf", "format any*"), ("join", "string any"), ("seq", "small*"), ("hello", ""),
        ("regexFind mustRegexFind", "pattern string"),
        ("regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral", "pattern string replacement"),
        ("date", "layout time"), ("dateInZone date_in_zone", "layout time zone"), ("htmlDate unixEpoch", "time"),
        ("htmlDateInZone", "time zone"), ("durationRound duration", "duration"), ("urlJoin", "address"),
        ("tpl", "template top"), ("include", "partial any"), ("b32dec", "base32"), ("decryptAES", "secret sealed"),
        ("derivePassword", "one style secret secret secret"),
    ],
    "number": [
        ("int int64 float64 toDecimal add1 add1f floor ceil", "any"), ("atoi", "string"), ("len", "any"),
        ("add mul max biggest min maxf minf addf subf mulf divf", "number number*"), ("sub div mod", "number number"),
        ("round", "number small"),
    ],
    "bool": [
        ("not empty", "any"), ("eq ne lt le gt ge deepEqual", "any any"), ("eq ne lt le gt ge", "string string"),
        ("eq lt ge", "small small"), ("all any", "any*"), ("contains hasPrefix hasSuffix", "string string"),
        ("hasKey", "map key"), ("has mustHas", "any list"), ("typeIs typeIsLike kindIs", "kind any"),
        ("regexMatch mustRegexMatch", "pattern string"), ("semverCompare", "range version"), ("isAbs osIsAbs", "string"),
    ],
    "list": [
        ("list tuple", "any*"), ("append push mustAppend mustPush prepend mustPrepend", "list any"),
        ("rest mustRest initial mustInitial reverse mustReverse uniq mustUniq compact mustCompact sortAlpha toStrings", "list"),
        ("without mustWithout", "list any*"), ("concat", "list*"), ("chunk mustChunk", "one list"), ("until", "small"),
        ("untilStep", "small small small"), ("splitList", "string string"), ("pluck", "key map*"),
        ("regexSplit mustRegexSplit regexFindAll mustRegexFindAll", "pattern string small"),
        ("fromYamlArray", "yaml"), ("fromJsonArray", "json"), ("keys", "single"), ("values", "single"),
        ("slice mustSlice", "list zero"),
    ],
    "map": [
        ("dict", "key any key any"), ("set", "map key any"), ("unset", "map key"), ("pick omit", "map key*"),
        ("merge mustMerge mergeOverwrite mustMergeOverwrite", "map map*"), ("deepCopy mustDeepCopy", "map"),
        ("fromYaml", "yaml"), ("fromJson", "json"), ("fromToml", "toml"), ("urlParse", "url"), ("lookup", "key key key key"),
    ],
    "any": [
        ("default", "any any"), ("coalesce and or", "any any*"), ("ternary", "any any bool"), ("get index", "map key"),
        ("index", "list small"), ("first last mustFirst mustLast", "list"), ("dig", "key key any map"),
        ("required", "string any"), ("split", "string string"), ("splitn", "string small string"), ("mustFromJson", "json"),
        ("semver", "version"), ("fail", "string"), ("call", "any"),
    ],
    "time": [("toDate mustToDate", "layout date"), ("dateModify date_modify mustDateModify must_date_modify", "duration time")],
}  # fmt: skip
FIXED = {
    "top": "$", "partial": '"show"', "one": "2", "zero": "0", "secret": '"pw"', "base32": '"NBSWY3DP"',
    "sealed": '(encryptAES "pw" "plain text")', "single": '(dict "k" 1)',
}  # fmt: skip
RARE = ['(set (fromYaml "") "a" 1)', '(indent 2.0 "a")', "0x1p60", '((toDate "2006-01-02" "2024-02-29").AddDate 1 0 0)']
PARTIALS = '{{ define "show" }}[{{ . }}]{{ end }}'


def tree(chance: random.Random, depth: int, shape: str = ""):
    shape = shape or chance.choice(["scalar"] * 3 + ["list", "map"] * (depth > 0))
    if shape == "list":
        return [tree(chance, depth - 1) for _ in range(chance.randrange(4))]
    if shape == "map":
        return {key: tree(chance, depth - 1) for key in chance.sample(KEYS[:5] + KEYS[5:][: chance.randrange(6)], chance.randrange(5))}
    return chance.choice([chance.choice(STRINGS)] * 6 + [0, 1, -2, 2.5, 12345678, 1e21, 0.00001, True, False, None])


def values(chance: random.Random) -> dict:
    maps = {f"map{index}": tree(chance, 3, "map") for index in range(8)}
    lists = {f"list{index}": tree(chance, 2, "list") for index in range(8)}
    return {"text": "some text", "count": 3, "large": 12345678, "half": 0.5, **maps, **lists}


class Writer:
    def __init__(self, chance: random.Random):
        self.chance = chance

    def call(self, name: str, kinds: str, depth: int) -> str:
        arguments = []
        for kind in kinds.split():
            count = self.chance.randrange(3) if kind.endswith("*") else 1
            arguments += [self.term(kind.rstrip("*"), depth - 1) for _ in range(count)]
        if arguments and self.chance.random() < 0.2:
            return f"({arguments[-1]} | {' '.join([name, *arguments[:-1]])})"
        return f"({' '.join([name, *arguments])})"

    def term(self, kind: str, depth: int) -> str:
        pick = self.chance.choice
        if kind in FIXED:
            return FIXED[kind]
        if kind in SPECIAL:
            return json.dumps(pick(SPECIAL[kind]), ensure_ascii=False)
        if kind == "small":
            return str(pick([-1, 0, 1, 1, 2, 2, 3, 4, 5, 7, 10]))
        if kind == "address":
            return f"(urlParse {self.term('url', 0)})"
        if kind == "any" and self.chance.random() < 0.85:
            return self.term(pick(["string", "string", "number", "bool", "list", "map"]), depth)
        if kind == "time" or (depth > 0 and self.chance.random() < 0.5):
            names, kinds = pick(FUNCTIONS[kind] if depth > 0 else FUNCTIONS[kind][:1])
            return self.call(pick(names.replace("derivePassword", "hello").replace("fail", "quote").split()), kinds, depth)
        return {
            "string": pick([json.dumps(pick(STRINGS), ensure_ascii=False)] * 9 + ["$.Values.text"]),
            "number": pick(["0", "1", "7", "-3", "2.5", "0.1", "1e3", "0x10", "0x1p20", "-0x1.8P-1", "1_0", "0o17", "'a'", "$.Values.count", "$.Values.large", "$.Values.half"]),
            "bool": pick(["true", "false"]),
            "list": f"$.Values.list{self.chance.randrange(8)}",
            # A copy, since some functions change their map, and all templates of a chart share the values.
            "map": f"(deepCopy $.Values.map{self.chance.randrange(8)})",
            "any": pick(["$.Values.absent", "($.Values.absent)", "$.Values.map0.a", "($.Values.absent).deeper"]),
        }[kind]

    def shown(self, term: str) -> str:
        return f'{{{{ $x := {term} }}}}{{{{ typeOf $x }}}} {{{{ $x }}}} {{{{ toJson $x }}}}'

    def block(self, depth: int) -> str:
        """Control structures, variables, comments and trimming."""
        pick = self.chance.choice

        def action(text: str) -> str:
            return pick(["{{ ", "{{- ", "{{", " \n{{-\n"]) + text + pick([" }}", " -}}", "}}", " -}}\n "])

        if depth == 0:
            return pick(["text ", action("."), action("$v"), action("$v = " + self.term("any", 0)), action("$v := 5"), "{{/* c */}}", " {{- /* c */ -}} "])
        inner, other = (self.block(depth - 1) + self.block(depth - 1) for _ in range(2))
        test, items = self.term("any", 1), self.term(pick(["list", "map", "small"]), 1)
        ending = pick(["", action("else") + other]) + action("end")
        return pick([
            action(f"if {test}") + inner + pick(["", action(f"else if {self.term('any', 0)}") + other]) + ending,
            action(f"with {test}") + inner + pick(["", action(f"else with {self.term('any', 0)}") + other]) + ending,
            action(f"with $w := {test}") + action("$w") + inner + ending,
            action(f"range {items}") + inner + pick(["", action("if .") + action(pick(["break", "continue"])) + action("end")]) + "," + ending,
            action(f"range $k, $e := {items}") + action("$k") + "=" + action("$e") + inner + ending,
            action(f'template "show" {test}') + inner,
        ])  # fmt: skip


def bodies(seed: int, rounds: int) -> list[str]:
    """For each round, a call of every function and some blocks."""
    writer = Writer(random.Random(seed))
    found = [writer.shown(f"({name} {json.dumps(text)})") for name in ("fromYaml", "fromYamlArray") for text in SPECIAL["yaml"]]
    found += [writer.shown(term) for term in RARE]
    for number in range(rounds):
        for names, kinds in (entry for entries in FUNCTIONS.values() for entry in entries):
            wanted = [name for name in names.split() if number == 0 or name != "derivePassword"]
            found += [writer.shown(writer.call(name, kinds, 1 + number % 2)) for name in wanted]
        found += ["{{ $v := 1 }}{{ with 1 }}" + writer.block(2) + "{{ end }}" for _ in range(40)]
    return found
