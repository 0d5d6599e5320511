"""The charts that reports and the status page share."""
