"""What goes in and out of every surface: inputs, outputs, limits and errors."""
