# Prints a namespace for each tenant.
while read -r name; do
  printf -- '---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s\n' "$name"
done < names.txt
