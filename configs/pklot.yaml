# PKLot's three cameras, with no human labels. Without --data it is downloaded (4.9 GB).
data:
  kind: pklot
  # All other days are only scored. To tune without them, hold out a training day with
  # --set 'data.test_days=[2012-10-11]', or the last training frames with --set data.split=frame.
  train_days:
    PUCPR: [2012-09-12, 2012-09-16, 2012-09-28, 2012-10-11, 2012-10-14]
    UFPR04: [2012-12-17]
    UFPR05: [2013-03-20]
