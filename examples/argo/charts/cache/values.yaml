replicas: 1
image: shop/cache:7
