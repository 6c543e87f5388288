"""Gives PyTorch 1.13 a stand-in for the way that PyTorch 2 opens the compiler's ranges, and uses it."""

import ctypes
import json
import sys
import types
from ctypes import PYFUNCTYPE, c_char_p, c_int, c_void_p, py_object

import torch

METH_VARARGS, METH_NOARGS, SLOT_METHODS, SLOT_INIT = 1, 4, 64, 60
HEADER = object.__basicsize__


def structure(*kinds):
    return type("Structure", (ctypes.Structure,), {"_fields_": [(f"f{i}", k) for i, k in enumerate(kinds)]})


@PYFUNCTYPE(c_int, c_void_p, py_object, c_void_p)
def keep_name(instance, arguments, keywords):
    names.append(arguments[0])
    c_void_p.from_address(instance + HEADER).value = id(arguments[0])
    return 0


@PYFUNCTYPE(py_object, c_void_p, c_void_p)
def do_nothing(instance, arguments):
    """As the real methods do while no profiler is on."""


names = []
Method = structure(c_char_p, type(do_nothing), c_int, c_char_p)
methods = (Method * 3)((b"__enter__", do_nothing, METH_NOARGS), (b"__exit__", do_nothing, METH_VARARGS))
slots = (structure(c_int, c_void_p) * 3)(
    (SLOT_METHODS, ctypes.addressof(methods)), (SLOT_INIT, ctypes.cast(keep_name, c_void_p))
)
spec = structure(c_char_p, c_int, c_int, c_int, c_void_p)(
    b"a.Fast", HEADER + 8, 0, 0, ctypes.addressof(slots)
)
ctypes.pythonapi.PyType_FromSpec.restype = py_object
torch._C._profiler._RecordFunctionFast = ctypes.pythonapi.PyType_FromSpec(ctypes.byref(spec))

profiler = torch.autograd.profiler
profiler._is_profiler_enabled = False
profiler._set_is_profiler_enabled = lambda value: setattr(profiler, "_is_profiler_enabled", value)


def call_graph():
    if profiler._is_profiler_enabled:
        with torch._C._profiler._RecordFunctionFast(sys._getframe().f_globals["__name__"]):
            torch.ones(1).sin()
        return True
    return False


def call_from(module):
    return types.FunctionType(call_graph.__code__, globals() | {"__name__": module})()


torch.ones(1)
told = [call_from("torch._inductor.output_code"), call_from("user")]
profiler._set_is_profiler_enabled(True)
told.append(profiler._is_profiler_enabled)
profiler._set_is_profiler_enabled(False)
told += [call_from("torch._dynamo.utils"), call_from("user"), hasattr(profiler, "absent")]
print(json.dumps(told))
