"""Reading and writing files: `typed` for those that people type, `stored` for our own."""
