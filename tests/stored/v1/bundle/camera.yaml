source: rtsp://127.0.0.1/stream1
masks:
- - - 0.0
    - 0.0
  - - 0.3
    - 0.0
  - - 0.3
    - 0.2
store:
  interval: 60.0
checks:
  daily_budget: 10
