"""main.py name=size...: prints `name way milliseconds checksum` for each way of doing each loop."""

import importlib
import sys
import warnings

UNAVAILABLE = 3


def main(arguments: list[str]) -> int:
    try:
        import cupy
        import torch
    except ImportError as error:
        print(error, file=sys.stderr)
        return UNAVAILABLE
    if not torch.cuda.is_available():
        return UNAVAILABLE
    versions = f"CuPy {cupy.__version__} and PyTorch {torch.__version__}"
    print(f"Baselines: {versions}, on {torch.cuda.get_device_name()}.", file=sys.stderr)

    from harness import LOOPS, checksum, median_milliseconds

    for family in ("polybench", "ml", "others", "decode"):
        importlib.import_module(family)
    warnings.filterwarnings("ignore", message=".*[Ss]parse")
    # TF32 would round the inputs to 10 bits.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True

    for argument in arguments:
        name, size = argument.split("=")
        for at, way in enumerate(("plain", "library")):
            # Each way gets fresh arrays, since the checksum is of its first run.
            if run := LOOPS[name](int(size))[at]:
                total = checksum(run())
                print(name, way, median_milliseconds(run), total)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
