"""The ways in which records arrive: files, uploads, senders and the samples."""
