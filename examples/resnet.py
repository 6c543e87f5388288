"""Classifies random images with a ResNet-18 that has random weights.

An ordinary PyTorch script. To see what each operator costs:

    ergon run -- python3 examples/resnet.py
"""

import argparse

import torch
import torchvision


def main() -> None:
    parser = argparse.ArgumentParser(description="ResNet-18 inference on random images")
    parser.add_argument("--batches", type=int, default=10, help="batches to classify (default: 10)")
    parser.add_argument("--batch-size", type=int, default=1, help="images in a batch (default: 1)")
    parser.add_argument("--size", type=int, default=224, help="image width and height (default: 224)")
    options = parser.parse_args()

    torch.manual_seed(0)
    model = torchvision.models.resnet18(weights=None).eval()
    classes: list[int] = []
    with torch.no_grad():
        for _ in range(options.batches):
            images = torch.rand(options.batch_size, 3, options.size, options.size)
            classes += model(images).argmax(dim=1).tolist()
    print(f"classified {len(classes)} images into classes {sorted(set(classes))}")


if __name__ == "__main__":
    main()
