# CNRPark-EXT's nine cameras, with no human labels. Without --data it is downloaded (1.1 GB).
data:
  kind: cnrpark
  # Overcast, sunny and rainy days that are never trained on.
  test_days: [2015-11-20, 2015-11-25, 2015-11-27, 2016-01-08, 2016-01-15]
