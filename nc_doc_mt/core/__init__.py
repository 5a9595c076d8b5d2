"""What every other package shares: documents, protocols, errors, progress and file access."""
