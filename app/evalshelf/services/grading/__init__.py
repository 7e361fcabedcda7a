"""What makes trials and scores on the server: agent runs, judges, review and classification."""
