source: /srv/parkfed/frames
share_pictures: true
checks:
  min_gap: 1.0
  max_gap: 1.0
watch:
  settle: 0.0
