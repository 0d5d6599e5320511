"""A real camera on its board: it gathers frames, watches, and keeps learning."""
