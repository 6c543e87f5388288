"""Deep, recursive calls of a microsecond. Prints the CPU time of some of their callers."""

import ast
import difflib
import inspect
from collections import Counter
from time import thread_time_ns

times = Counter()


def timed(function):
    depth = 0

    def wrapper(*arguments):
        nonlocal depth
        start = 0 if depth else thread_time_ns()
        depth += 1
        function(*arguments)
        depth -= 1
        times[function.__qualname__] += thread_time_ns() - start if start else 0

    return wrapper


tree = ast.parse(inspect.getsource(difflib))
ast.unparse(tree)
unparser = next(each for each in ast.NodeVisitor.__subclasses__() if "Unparser" in each.__name__)
unparser.visit_FunctionDef = timed(unparser.visit_FunctionDef)
while times["unparse"] < 1_500_000_000:
    timed(ast.unparse)(tree)
for name, ns in times.items():
    print(name, ns)
