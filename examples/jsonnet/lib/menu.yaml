breads: [rye, sourdough]
opens: "06:30"
