# Your own cameras: --data DIR, with one folder of frames or one video for each.
# Every other setting is at its default. docs/configuration.md lists them.
data:
  kind: folders
