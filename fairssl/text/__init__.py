"""From strings to logits: paraphrases, tokens, and an encoder whose hidden states can be mixed."""
