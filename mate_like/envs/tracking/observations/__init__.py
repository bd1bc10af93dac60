"""What agents see: its layout, and the kernels that write and re-express it."""
