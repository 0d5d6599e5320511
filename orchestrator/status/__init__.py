"""What the cameras report, kept and shown."""
