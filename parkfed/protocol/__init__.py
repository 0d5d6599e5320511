"""What the coordinator, the oracle and the cameras say to each other, and how they sign it."""
