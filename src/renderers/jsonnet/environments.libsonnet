// The inline environment called `wanted`, or the only one, in a list. Failing that, all of them, without their data,
// which is then never evaluated.
local environmentsIn(value) =
  if std.isArray(value) then std.flatMap(environmentsIn, value)
  else if !std.isObject(value) then []
  else if !std.objectHas(value, 'apiVersion') || !std.objectHas(value, 'kind') then environmentsIn(std.objectValues(value))
  else if value.kind == 'Environment' then [value]
  else [];

function(main)
  local all = environmentsIn(main);
  local chosen = [one for one in all if wanted == null || one.metadata.name == wanted];
  if std.length(chosen) == 1 then [{ data: null } + chosen[0]] else [one { data:: null } for one in all]
