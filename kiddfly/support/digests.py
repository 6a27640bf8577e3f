"""Short digests of plain values and of code."""

import dis
import hashlib
from functools import cache
from types import CodeType


def digest_of(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:20]


def code_digest(code: CodeType) -> str:
    """It leaves out the file and the lines, so comments and layout do not change it."""

    def text_of(constant: object) -> str:
        if isinstance(constant, frozenset):  # whose order varies from process to process
            return repr(sorted(map(repr, constant)))
        return code_digest(constant) if isinstance(constant, CodeType) else repr(constant)

    names = code.co_names, code.co_varnames, code.co_freevars, code.co_argcount
    constants = map(text_of, code.co_consts)
    return digest_of(code.co_code.hex(), code.co_exceptiontable, *names, *constants)


def with_inner_code(code: CodeType) -> list[CodeType]:
    """The code, and that of the functions and comprehensions inside it."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return [code, *[each for part in inner for each in with_inner_code(part)]]


@cache
def names_in(code: CodeType) -> tuple[list[str], list[str]]:
    """The globals that the code reads, and the attributes."""
    global_names: set[str] = set()
    attributes: set[str] = set()
    for part in with_inner_code(code):
        for step in dis.get_instructions(part):
            if step.opcode in dis.hasname:
                (global_names if step.opname == "LOAD_GLOBAL" else attributes).add(step.argval)
    return sorted(global_names), sorted(attributes)
