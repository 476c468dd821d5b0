"""The kernels on PyTorch's CUDA tensors: python -m unittest test_torch"""

import unittest

import numpy as np
import rust_kernels
import torch


class OnTensors(unittest.TestCase):
    def test_a_view_is_changed_in_place_on_its_card(self) -> None:
        y = torch.arange(6.0, device="cuda")
        self.assertIn("CUDA", rust_kernels.saxpy(2.0, y[:2], y[3:5]))
        rust_kernels.saxpy(1.0, np.ones(6, np.float32), y)
        rust_kernels.saxpy(1.0, y[:0], y[:0])
        self.assertEqual(y.tolist(), [1, 2, 3, 4, 7, 6])

    def test_a_kernel_follows_the_work_of_the_current_stream(self) -> None:
        for stream in [torch.cuda.default_stream(), torch.cuda.Stream()] * 2:
            with torch.cuda.stream(stream):
                x, y = torch.zeros(2, 1000, device="cuda")
                torch.cuda._sleep(200_000_000)
                x += 3
                rust_kernels.saxpy(2.0, x, y)
                self.assertEqual(y.sum().item(), 6000)

    def test_a_fault_is_an_exception_and_the_card_goes_on(self) -> None:
        table, out = torch.ones(2, 2, device="cuda")
        with self.assertRaisesRegex(rust_kernels.KernelFault, "the len is 2 but the index is 9"):
            rust_kernels.take(table, torch.tensor([0, 9], device="cuda"), out)
        self.assertEqual(table.sum().item(), 2)

    def test_a_wrong_argument_is_named(self) -> None:
        x = torch.ones(4, 4, device="cuda")
        for arguments, kind, text in [
            ((x.double(), x), TypeError, "`x` must have elements of type f32"),
            ((x.clone().T, x), ValueError, "`x` must be contiguous"),
            ((x, x[1]), ValueError, "`y` .* overlap no other"),
            ((x.cpu(), x), ValueError, "`x` must be a NumPy array or a CUDA tensor"),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                rust_kernels.saxpy(1.0, *arguments)
