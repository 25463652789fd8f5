"""Models in Hugging Face's format, with random weights, so that no test downloads one."""

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
POSITIONS = 512


def save_tokenizer(folder, texts):
    import transformers

    words = [*SPECIAL, *sorted({word for text in texts for word in text.split()})]
    vocabulary = {word: number for number, word in enumerate(words)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return len(words)


def encoder(folder, texts, kind="Bert"):
    import torch
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=save_tokenizer(folder, texts), intermediate_size=32, hidden_dim=32, **sizes
    )
    config.initializer_range = 0.2  # so that attention matters, and a wrong mask shows
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def translator(folder, texts):
    import torch
    import transformers

    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    config = transformers.BartConfig(
        vocab_size=save_tokenizer(folder, texts),
        d_model=8,
        max_position_embeddings=POSITIONS,
        pad_token_id=0,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()},
    )
    torch.manual_seed(0)
    transformers.BartForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)
