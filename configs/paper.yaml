# The models and schedule of Molo et al. (VISAPP 2024). It wants a GPU. See docs/paper.md.
# Every setting that matters is stated, so that a change of our defaults leaves this recipe alone.
classes:
  vehicle: [car, truck, bus]
data:
  kind: cnrpark
  split: frame  # as in the paper: test and training frames share their days
  # Only for the rows of `parkfed paper` that need human labels on training frames.
  test_days: [2015-11-20, 2015-11-25, 2015-11-27, 2016-01-08, 2016-01-15]
oracle:
  teacher: yolov5xu.pt
  image_size: 640
  tiles: none
  nms_iou: 0.6
  slot_teacher: none
labels:
  frames: all
  min_score: 0.45
  quarter_turns: 0
student:
  weights: yolov5nu.pt
  head_width: none
  frozen_layers: backbone
  image_size: 640
  slot_classifier: false
  min_score: 0.3  # ours; mAP does not depend on it
training:
  epochs: 1  # in each of the 20 rounds, so that a run resumes at any epoch
  batch_size: 16
  crop_size: none
  alpha: 0
  learning_rate: 0.002  # the optimiser is ours
  weight_decay: 0.0005
  augment:  # the paper's four kinds, in amounts of our choosing
    rotation: 10
    shear: 5
    brightness: 0.25
    noise: 8
    flip: 0
    zoom: 1
    colour: 0
federation:
  rounds: 20
  participation: 1
  round_timeout: 86400
  privacy: none
strategy: local
scoring:
  oracle: true
