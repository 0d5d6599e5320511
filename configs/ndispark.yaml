# The paper's models and schedule on NDISPark: one student for its seven cameras.
# It trains on the `train` pictures, without their boxes, and is scored on `validation`.
# Without --data it is downloaded.
extends: paper
data:
  kind: ndispark
strategy: pooled
