// The library that kubecfg builds in, written for overlens.
local native = std.native;

local keysOf(path) = if path == '' then [] else std.split(path, '.');

// [value] if there is one at the path, else [].
local lookUp(object, path, hidden) = std.foldl(
  function(found, key) [o[key] for o in found if std.isObject(o) && std.objectHasEx(o, key, hidden)],
  keysOf(path),
  [object],
);

local isObject(value) = std.isObject(value) && std.objectHas(value, 'apiVersion') && std.objectHas(value, 'kind');

local isList(value) = isObject(value) && value.apiVersion == 'v1' && value.kind == 'List';

local objectsIn(tree) =
  if isList(tree) then objectsIn(tree.items)
  else if isObject(tree) then [tree]
  else if std.isObject(tree) then objectsIn(std.objectValues(tree))
  else if std.isArray(tree) then std.flatMap(objectsIn, tree)
  else [];

local groupVersionKind(object) = object.apiVersion + '.' + object.kind;

{
  parseJson(text):: native('parseJson')(text),
  // Always an array, of the text's documents.
  parseYaml(text):: native('parseYaml')(text),
  manifestJson(value, indent=4):: native('manifestJson')(value, indent),
  manifestYaml(value):: native('manifestYaml')(value),
  escapeStringRegex(text):: native('escapeStringRegex')(text),
  regexMatch(regex, text):: native('regexMatch')(regex, text),
  regexSubst(regex, text, replacement):: native('regexSubst')(regex, text, replacement),
  resolveImage(image):: native('resolveImage')(image),
  validateJSONSchema(value, schema):: native('validateJSONSchema')(value, schema),
  parseHelmChart(chartData, releaseName, namespace, values, capabilities={})::
    native('parseHelmChart')(chartData, releaseName, namespace, values, capabilities),

  isK8sObject(value):: isObject(value),

  // The tree with `func` applied to each Kubernetes object in it.
  deepMap(func, tree)::
    if isList(tree) then tree { items: std.map(func, tree.items) }
    else if isObject(tree) then func(tree)
    else if std.isObject(tree) then { [key]: $.deepMap(func, tree[key]) for key in std.objectFields(tree) }
    else if std.isArray(tree) then [$.deepMap(func, item) for item in tree]
    else tree,

  fold(func, tree, init):: std.foldl(func, objectsIn(tree), init),

  // Steps for `fold` that index the objects.
  layouts:: {
    gvkName(index, object):: index { [groupVersionKind(object)]+: { [object.metadata.name]: object } },
    gvkNsName(index, object):: index {
      [groupVersionKind(object)]+: { [std.get(object.metadata, 'namespace', '_')]+: { [object.metadata.name]: object } },
    },
  },

  // The value with every nested object as a `+:` field, so that adding it merges deeply.
  toOverlay(value)::
    if !std.isObject(value) then value
    else
      local keys = std.objectFields(value);
      { [key]+: $.toOverlay(value[key]) for key in keys if std.isObject(value[key]) }
      + { [key]: value[key] for key in keys if !std.isObject(value[key]) },

  getPath(obj, path, default=null, inc_hidden=true):: (lookUp(obj, path, inc_hidden) + [default])[0],
  objectHasPath(obj, path, inc_hidden=false):: std.length(lookUp(obj, path, inc_hidden)) > 0,
  objectHasPathAll(obj, path):: $.objectHasPath(obj, path, true),
}
