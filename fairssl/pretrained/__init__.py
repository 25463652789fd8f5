"""Pretrained models: their features and guesses, the text network, and paraphrases."""
