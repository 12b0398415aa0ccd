"""compactview's own formats: exports, and the parts in which `import --to` sends a file."""
