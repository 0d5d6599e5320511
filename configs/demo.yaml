# A rendered car park, labelled by the real oracle. It needs no dataset and no student checkpoint.
# Its scores show that the method works; they say nothing about accuracy on real frames.
data:
  kind: rendered
oracle:
  tiles: none  # the cars are large
labels:
  frames: 6
student:
  weights: none
  image_size: 320
training:
  steps: 8
  crop_size: 160
  batch_size: 8
scoring:
  oracle: false
