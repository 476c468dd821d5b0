"""The kernels on NumPy's arrays: python -m unittest test_numpy"""

import sys
import threading
import unittest

import numpy as np
import rust_kernels
from numpy.lib.stride_tricks import as_strided


class OnArrays(unittest.TestCase):
    def test_a_kernel_gives_numpy_s_bits_in_place(self) -> None:
        x, y = np.random.default_rng(1).random((2, 300, 7), dtype=np.float32)
        expected = y + np.float32(0.3) * x
        self.assertTrue(rust_kernels.saxpy(0.3, x, y))
        np.testing.assert_array_equal(y, expected)

    def test_a_fault_is_an_exception_and_the_next_call_works(self) -> None:
        table, out = np.float32([5, 6]), np.zeros(3, np.float32)
        with self.assertRaisesRegex(rust_kernels.KernelFault, "the len is 2 but the index is 7"):
            rust_kernels.take(table, np.int64([0, 7, 1]), out)
        rust_kernels.take(table, np.int64([1, 1, 0]), out)
        self.assertEqual(out.tolist(), [6, 6, 5])

    def test_other_threads_run_during_a_call(self) -> None:
        x, y = np.ones((2, 1 << 20), np.float32)
        # Only a call that gives the interpreter up then lets another thread run.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        rust_kernels.saxpy(1.0, x, y)
        go, ran = threading.Event(), []
        other = threading.Thread(target=lambda: ran.append(go.wait()))
        other.start()
        go.set()
        self.assertTrue(any(rust_kernels.saxpy(1.0, x, y) and ran for _ in range(100)))
        other.join()

    def test_a_wrong_argument_is_named(self) -> None:
        x, frozen = np.ones(8, np.float32), np.frombuffer(bytes(32), np.float32)
        for arguments, kind, text in [
            ((np.ones(8), x), TypeError, "`x` must have elements of type f32"),
            ((x, np.ones(16, np.float32)[::2]), ValueError, "`y` must be contiguous"),
            ((x, x[4:]), ValueError, "`y` .* overlap no other"),
            ((x, as_strided(x[4:])), ValueError, "`y` .* overlap no other"),
            ((np.asarray(memoryview(x)), x), ValueError, "`y` .* overlap no other"),
            ((np.from_dlpack(x), x[7:]), ValueError, "`y` .* overlap no other"),
            ((x, frozen), ValueError, "`y` must be writable"),
            (([1.0], x), ValueError, "`x` must be a NumPy array or a CUDA tensor"),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                rust_kernels.saxpy(1.0, *arguments)
        self.assertEqual(x.tolist(), [1] * 8)
