"""The kernels on PyTorch's CUDA tensors: python -m unittest test_torch"""

import ctypes
import unittest

import numpy as np
import rust_kernels
import torch


class OldLender:
    """Lends a tensor as libraries did before DLPack 1.0. JAX's arrays are read-only."""

    def __init__(self, tensor: torch.Tensor, is_read_only: bool) -> None:
        self.tensor = tensor
        self.__dlpack_device__ = tensor.__dlpack_device__
        self.__cuda_array_interface__ = {"data": (tensor.data_ptr(), is_read_only)}

    def __dlpack__(self, stream: int) -> object:
        return self.tensor.__dlpack__(stream=stream)


class CopyingLender:
    """Lends a copy, and says so."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        self.__dlpack_device__ = tensor.__dlpack_device__

    def __dlpack__(self, **options: object) -> object:
        capsule = self.tensor.clone().__dlpack__(**options)
        pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
        # The flags follow the version and two pointers.
        ctypes.c_uint64.from_address(start + 24).value |= 2
        return capsule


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

    def test_the_stride_of_a_single_row_does_not_matter(self) -> None:
        y = torch.zeros(1, 3, 2, device="cuda")
        rust_kernels.saxpy(1.0, np.float32([5, 6]), y[:, -1])
        self.assertEqual(y.tolist(), [[[0, 0], [0, 0], [5, 6]]])

    def test_an_old_lender_is_written_only_if_it_allows_that(self) -> None:
        x, y = torch.ones(2, 2, device="cuda")
        rust_kernels.saxpy(2.0, OldLender(x, True), OldLender(y, False))
        with self.assertRaisesRegex(ValueError, "`y` must be writable"):
            rust_kernels.saxpy(2.0, x, OldLender(y, True))
        self.assertEqual(y.tolist(), [3, 3])

    @unittest.skipIf(torch.__version__ < "2.9", "needs DLPack 1.0")
    def test_a_copy_is_read_but_not_written(self) -> None:
        x, y = torch.ones(2, 2, device="cuda")
        rust_kernels.saxpy(2.0, CopyingLender(x), y)
        with self.assertRaisesRegex(ValueError, "`y` must be writable"):
            rust_kernels.saxpy(2.0, x, CopyingLender(y))
        self.assertEqual(y.tolist(), [3, 3])

    @unittest.skipIf(torch.cuda.device_count() < 2, "needs two cards")
    def test_a_tensor_need_not_be_on_the_current_card(self) -> None:
        x, y = torch.ones(2, 2, device="cuda:1")
        rust_kernels.saxpy(2.0, x, y)
        self.assertEqual((y.tolist(), torch.cuda.current_device()), ([3, 3], 0))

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
