"""What the server and the boards of a real fleet agree on."""
