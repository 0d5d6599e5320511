# CNRPark-EXT in well under a minute on two cores, for trying many ideas.
extends: cnrpark
oracle:
  slot_teacher: none
labels:
  frames: 1
student:
  slot_classifier: false
  slot_frames: 0
training:
  steps: 10
  batch_size: 2
  crop_size: 192
  learning_rate: 0.006
scoring:
  oracle: false
  occupancy: false
