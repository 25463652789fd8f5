"""An image's features, from a model of transformers or of timm."""

from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fairssl.devices import choose_device, layout_of
from fairssl.pretrained.loading import finite, load, precision_for, running

CPU_BATCH, GPU_BATCH = 8, 64
SMALL = 1_000_000  # a model with fewer weights is no faster in 16 bits


class ImageEncoder:
    """A frozen model of images. The arguments are those of `embed`."""

    def __init__(self, name: str | Path, size: int | None, bits: int | None, device: str) -> None:
        place = choose_device(device)
        self.name, self.size = name, size
        self.processor, config = load("AutoImageProcessor", name), load("AutoConfig", name)
        # A masked autoencoder goes on hiding most patches, at random, after it is trained.
        self.is_plain, config.mask_ratio = not getattr(config, "mask_ratio", 0), 0.0
        # timm saves the size of its classifier where transformers cannot take it.
        (getattr(config, "model_args", None) or {}).pop("num_classes", None)
        model = load("AutoModel", name, config=config)
        # BatchNorm magnifies rounding: in 16 bits, ResNet-50's features turn by up to 30 degrees.
        fragile = any(isinstance(each, torch.nn.BatchNorm2d) for each in model.modules())
        suits = model.num_parameters() >= SMALL and not fragile
        self.model = model.to(place, precision_for(bits, place, suits))
        self.is_timm = hasattr(model, "timm_model")
        self.has_class_token = any("cls_token" in each for each in model.state_dict())

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """Map bytes, (images, height, width, channels), to (images, features)."""
        pixels = torch.tensor(images).permute(0, 3, 1, 2).expand(-1, 3, -1, -1).contiguous()
        batches = pixels.split(CPU_BATCH if self.model.device.type == "cpu" else GPU_BATCH)
        with running(self.name, "images"):
            return finite(torch.cat([self.read(self.prepare(each)) for each in batches]), self.name)

    def prepare(self, pixels: Tensor) -> Tensor:
        """Resize and normalise bytes, (batch, 3, height, width), as the model's authors did."""
        steps: dict[str, Any] = {"input_data_format": "channels_first", "return_tensors": "pt"}
        if self.size:
            shape = self.size, self.size
            pixels = functional.interpolate(pixels, shape, mode="bicubic", antialias=True)
            steps |= {"do_resize": False, "do_center_crop": False}
        if not self.is_timm:
            return self.processor(list(pixels), **steps)["pixel_values"]
        if self.size:  # timm's processor takes no options, and its last step normalises
            return self.processor.val_transforms.transforms[-1](pixels / 255)
        return self.processor(list(pixels))["pixel_values"]

    def read(self, pixels: Tensor) -> Tensor:
        """The model's own summary of each image, its class token, or else its mean state."""
        model = self.model
        run = getattr(model, "get_image_features", model.forward)  # CLIP has the first
        stretches = self.size and "interpolate_pos_encoding" in signature(run).parameters
        options = {"interpolate_pos_encoding": True} if stretches else {}
        pixels = pixels.to(model.device, model.dtype, memory_format=layout_of(model.device))
        output = run(pixels, **options)
        if self.is_timm or hasattr(model, "get_image_features"):
            return output.pooler_output
        # Not `pooler_output`: in a model that was saved as a classifier, its weights are random.
        hidden = output.last_hidden_state  # (batch, tokens, width) or (batch, width, rows, columns)
        if hidden.ndim == 4:
            return hidden.float().mean(dim=(2, 3))
        return hidden[:, 0] if self.has_class_token else hidden.float().mean(dim=1)
