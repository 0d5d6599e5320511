seed: 0
classes:
  vehicle:
  - car
  - truck
  - bus
data:
  kind: folders
  path: null
  cameras: null
  held_out: 0.2
  video_interval: 1.0
  split: day
  test_days: []
  unused_days: []
  rendered:
    cameras: 9
    train_frames: 16
    test_frames: 4
    seed: 0
oracle:
  address: 127.0.0.1:25051
  teacher: facebook/detr-resnet-50
  image_size: 320
  tiles: null
  nms_iou: 0.5
  runtime: torch
  int8: true
  device: auto
  timeout: 600.0
labels:
  frames: 4
  min_score: 0.7
  repair: false
student:
  weights: null
  architecture: /srv/parkfed/tiny.yaml
  head_width: 8
  frozen_layers: body
  image_size: 192
  min_score: 0.3
  slot_min_score: 0.1
  slot_frames: 32
training:
  steps: 200
  epochs: null
  batch_size: 4
  crop_size: 96
  learning_rate: 0.01
  weight_decay: 0.01
  alpha: 0.0
  device: auto
  bfloat16: true
  augment:
    flip: 0.5
    zoom: 1.35
    rotation: 0.0
    shear: 0.0
    brightness: 0.4
    colour: 0.1
    noise: 0.0
    foliage: 0.0
federation:
  rounds: 2
  participation: 1.0
  round_timeout: 3600.0
  quantisation: 0.5
  privacy: null
  hostile_cameras: []
strategy:
  name: strategies.fedprox:FedProx
  mu: 0.001
scoring:
  oracle: true
  occupancy: true
  every_round: false
  other_cameras: false
