"""Times one ResNet-18 inference for each line of input; with an argument, under torch.profiler."""

import contextlib
import sys
import time

import torch
import torchvision


def main() -> None:
    model = torchvision.models.resnet18().eval()
    image = torch.randn(1, 3, 224, 224)
    profiler = torch.profiler.profile() if len(sys.argv) > 1 else contextlib.nullcontext()
    with torch.no_grad(), profiler:
        for _ in sys.stdin:
            start = time.perf_counter_ns()
            model(image)
            print(time.perf_counter_ns() - start, flush=True)


if __name__ == "__main__":
    main()
