# CNRPark-EXT in well under a minute on two cores, for trying many ideas.
extends: cnrpark
labels:
  frames: 1
student:
  frozen_layers: body  # only the head learns
training:
  steps: 10
  batch_size: 2
  crop_size: 192
  learning_rate: 0.006
scoring:
  oracle: false
