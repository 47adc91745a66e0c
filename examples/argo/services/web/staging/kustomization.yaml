resources:
- ../base
images:
- name: shop/web
  newTag: "1.5"
