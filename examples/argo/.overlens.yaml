# A clone of the real repository would not need this, since its git remote says the same.
sources:
  https://git.example/shop/platform.git: .
