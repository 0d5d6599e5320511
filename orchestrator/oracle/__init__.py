"""The gRPC server that labels frames, and its teachers."""
