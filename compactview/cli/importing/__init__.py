"""The `import` command, which reads files into the local store or sends them to a server."""
