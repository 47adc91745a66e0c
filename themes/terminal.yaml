# The terminal's own 16 colours and background.
version: 1
roles:
  text: plain
  muted: dim
  strong: bold
  accent: cyan
  border: dark-gray
  border-focused: bold cyan
  bar: plain
  badge: bold reverse cyan
  cursor: reverse reset
  cursor-unfocused: bold
  search-match: black on yellow
  place: cyan
  kind: magenta
  ok: green
  warning: yellow
  error: bold red
  shadowed: dim
  yaml-key: blue
  yaml-string: green
  yaml-number: yellow
  yaml-constant: magenta
  yaml-comment: dim
  yaml-punctuation: plain
  variable: bold magenta
  added: green
  removed: red
  changed: yellow
  overridden: magenta
  added-line: green
  removed-line: red
  added-word: bold reverse green
  removed-word: bold reverse red
# The YAML gutter: the layer where an object was born, then each later one in turn.
layers: [dim, yellow, cyan, magenta, green, blue]
