"""SlotMatches slots: their outlines and files, finding them, and telling their states."""
