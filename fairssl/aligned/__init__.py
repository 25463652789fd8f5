"""SSL without a network: self-training and label spreading, with aligned pseudo-labels."""
