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


def image_encoder(folder, kind):
    import torch
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision = sizes | {"intermediate_size": 8, "image_size": 16, "patch_size": 4}
    options = {
        "ResNet": {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]},
        "CLIP": {"vision_config": vision, "text_config": sizes, "projection_dim": 8},
    }.get(kind, vision)
    torch.manual_seed(0)
    config = getattr(transformers, f"{kind}Config")(**options)
    # As a classifier, ViT is saved without its pooler, which then loads with random weights.
    make = transformers.AutoModelForImageClassification if kind == "ViT" else transformers.AutoModel
    make.from_config(config).save_pretrained(folder)
    transformers.ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(folder)
    return str(folder)


def decoder(folder, texts, kind="Llama", chat=None):
    import torch
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=save_tokenizer(folder, texts),
        intermediate_size=16,
        initializer_range=0.2,
        **sizes,
    )
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    if chat:
        (folder / "chat_template.jinja").write_text(chat)
    return str(folder)


def sentence_model(folder, encoder, pooling="mean", dense=False, **options):
    """A model of sentence-transformers, which ends by scaling its features."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    torch.manual_seed(dense)
    steps = [modules.Transformer(encoder), modules.Pooling(16, pooling)]
    steps += [*[modules.Dense(16, 6)] * bool(dense), modules.Normalize()]
    model = SentenceTransformer(modules=steps, device="cpu", **options)
    model.save(str(folder), create_model_card=False)
    return model
