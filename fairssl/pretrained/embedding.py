"""``fairssl.embed``: a data set as a frozen encoder sees it."""

from pathlib import Path

from fairssl.datasets import Dataset, as_dataset
from fairssl.datasets.features import with_features
from fairssl.errors import InputError
from fairssl.inputs.arguments import as_count
from fairssl.pretrained.images import ImageEncoder
from fairssl.pretrained.loading import check_script, revision
from fairssl.pretrained.sentences import TOKENS, TextEncoder
from fairssl.pretrained.store import digest, read_all
from fairssl.storage import folder_checksum

VERSION = 1  # raise it when the features change, to retire the stored ones


def embed(
    dataset: str | Path | Dataset,
    encoder: str | Path,
    *,
    size: int | None = None,
    device: str = "auto",
    progress: bool = True,
    prefix: str | None = None,
    bits: int | None = None,
) -> Dataset:
    """Turn images or texts into the features of a frozen encoder.

    A text's features are those of sentence-transformers, with the model's own pooling, dense
    layers and prompt. An image's are its class token, or the mean over the image if the model
    has none. CLIP, SigLIP and timm's models give their own summary. The features are then
    centred on the training part's mean, which even the baseline thus owes to the unlabelled
    examples, and scaled to length one. A plain mean of hidden states is not scaled before that.

    Each example is encoded once. Its features are kept in the data folder, under the content
    of the example and of the model, so a call that was stopped goes on where it was.

    Parameters
    ----------
    dataset
        A `Dataset` of images or texts, or anything that `load_dataset` takes. Paraphrases are
        not encoded. A folder's images are read at 32 × 32, so give larger ones to `from_arrays`.
    encoder
        A model's name on the Hugging Face hub, or its folder. No code from its repository runs.
    size
        A text is cut after this many tokens; by default 128, or the model's limit if lower.
        An image is resized to this many pixels a side; by default it is prepared as the model's
        authors did.
    device, progress
        As in `compare`.
    prefix
        What goes before each text, in place of the model's own prompt.
    bits
        16 or 32. By default the model computes in 16 where the device has bfloat16, unless it is
        a decoder or has batch normalisation, whose features that would change too much.

    Returns
    -------
    Dataset
        Vectors, with the same labels, groups and parts. `compare` trains on them with the
        preset ``"features"``.
    """
    dataset = as_dataset(dataset)
    if not dataset.is_text and dataset.inputs.ndim == 2:
        raise InputError(f"An encoder takes images or texts, but {dataset.name} holds vectors.")
    size = None if size is None else as_count(size, "size", 4, 8192)
    making: list[object] = [VERSION, revision(encoder), size or TOKENS * dataset.is_text]
    read: TextEncoder | ImageEncoder
    if dataset.is_text:
        read = TextEncoder.of(encoder, size, prefix, bits, device)
        texts = dataset.inputs[:, 0]
        check_script(read.model.tokenizer, encoder, texts, dataset.groups, dataset.group_names)
        if read.is_plain:
            read.drop_scaling()
        else:  # a model's later modules have folders of their own
            modules = sorted(Path(encoder).expanduser().glob("[0-9]*_*/"))
            making += [read.prefix, *(folder_checksum(str(each)) for each in modules)]
    elif prefix is not None:
        raise InputError(f"`prefix` goes before a text, and {dataset.name} holds images.")
    else:
        read = ImageEncoder(encoder, size, bits, device)
        making += [] if read.is_plain else ["unmasked"]
    # Bits only round the features. So they have their own store, and a record takes either.
    name = digest(*making)
    stored = name + "-16" * (read.model.dtype.itemsize == 2)
    features = read_all(dataset, read, "features", stored, progress)
    return with_features(dataset, features, origin=digest(dataset.fingerprint(teacher=False), name))
