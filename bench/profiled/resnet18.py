"""Runs so many ResNet-18 inferences. It needs no torchvision, which conda-forge's PyTorch comes without."""

import sys
from typing import Any

import torch
from torch import nn


def convolution(inputs: int, outputs: int, size: int, stride: int) -> Any:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


def block(inputs: int, outputs: int) -> tuple[Any, Any]:
    stride = outputs // inputs
    body = nn.Sequential(
        convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3, 1)
    )
    return body.eval(), (convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()).eval()


def main() -> None:
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = nn.Sequential(convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)).eval()
    blocks = list(map(block, widths, widths[1:]))
    head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))
    image = torch.randn(1, 3, 224, 224)
    with torch.no_grad():
        for _ in range(int(sys.argv[1])):
            x = stem(image)
            for body, shortcut in blocks:
                x = torch.relu(body(x) + shortcut(x))
            head(x)


if __name__ == "__main__":
    main()
