# No colour at all: what NO_COLOR gives.
version: 1
roles:
  text: plain
  muted: dim
  strong: bold
  accent: bold
  border: dim
  border-focused: bold
  bar: plain
  badge: bold reverse
  cursor: reverse
  cursor-unfocused: bold
  search-match: bold underline
  place: plain
  kind: plain
  ok: plain
  warning: bold
  error: bold
  shadowed: dim
  yaml-key: plain
  yaml-string: plain
  yaml-number: plain
  yaml-constant: plain
  yaml-comment: dim
  yaml-punctuation: plain
  variable: bold
  added: plain
  removed: plain
  changed: bold
  overridden: italic
  added-line: plain
  removed-line: plain
  added-word: bold underline
  removed-word: bold underline
# The YAML gutter: the layer where an object was born, then each later one in turn.
layers: [dim, bold]
