source: rtsp://127.0.0.1/south
checks:
  min_gap: 1.0
  max_gap: 1.0
watch:
  settle: 0.0
