"""Where candidates come from: the proposal, its experts, and edits of the best few."""
