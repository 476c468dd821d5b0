"""main.py name=size...: prints `name way milliseconds checksum` for each way of doing each loop.

A way that raises prints `name way failed`, and the others still run.
"""

import importlib
import sys
import traceback
import warnings

UNAVAILABLE = 3
FAMILIES = "polybench ml others decode irregular inference pipelines assorted variations plans".split()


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

    from harness import LOOPS, Ways, checksum, median_milliseconds

    for family in FAMILIES:
        importlib.import_module(family)
    warnings.filterwarnings("ignore", message=".*[Ss]parse")
    # TF32 would round the inputs to 10 bits.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    torch.set_grad_enabled(False)

    for argument in arguments:
        name, size = argument.split("=")
        for way in Ways._fields:
            try:
                # Each way gets fresh arrays, since the checksum is of its first run.
                if run := getattr(LOOPS[name](int(size)), way):
                    total = checksum(run())
                    print(name, way, median_milliseconds(run), total)
            except Exception:
                traceback.print_exc()
                print(name, way, "failed")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
