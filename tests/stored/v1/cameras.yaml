server: 127.0.0.1
port: 28443
recipe:
  oracle:
    runtime: torch
    image_size: 320
    tiles: null
  labels:
    frames: 4
  student:
    weights: null
    architecture: tiny.yaml
    head_width: 8
    image_size: 192
  training:
    steps: 200
    batch_size: 4
    crop_size: 96
    learning_rate: 0.01
  federation:
    rounds: 2
  strategy:
    name: strategies.fedprox:FedProx
    mu: 0.001
quorum: 1
oracle:
  port: 25051
status:
  port: 28080
defaults:
  watch:
    settle: 0
  checks:
    min_gap: 1
    max_gap: 1
cameras:
  north:
    source: /srv/parkfed/frames
    slots: north.json
    share_pictures: true
  south: rtsp://127.0.0.1/south
