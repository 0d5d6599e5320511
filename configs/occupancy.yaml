# CNRPark-EXT again, for telling free slots: it finds more of the small and the hidden cars,
# and fits the boxes less well. See docs/slots.md.
extends: cnrpark
labels:
  repair: true
student:
  image_size: 896  # the far rows are small, and overlap
  # Chosen with no label, as the pair with which slots flicker least. See docs/performance.md.
  min_score: 0.2
  slot_min_score: 0.05
training:
  steps: 16  # more only learn the oracle's mistakes
  crop_size: 320
  augment:
    foliage: 0.2  # trees hide some slots
strategy: finetune
