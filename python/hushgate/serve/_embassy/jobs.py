"""A question as its owner sends it, and its answer as the owner gets it back."""

import hashlib
import os
import sys
import zlib
from typing import Any

import numpy as np

from hushgate import _core, _errors, _programs
from hushgate._caller import user_traceback
from hushgate._circuit import Circuit
from hushgate._errors import InputError
from hushgate.serve._questions import Question

_MODULE = f"{_programs.MODULE}job"
_ERRORS = ("InputError", "PeerError", "MismatchError", "CheatingError")


def from_question(question: Question) -> dict[str, Any]:
    """Of a set, only the keys' hashes leave the owner."""
    subject = question.subject
    match question.facts["kind"]:
        case "program" if callable(subject):
            raise InputError("an embassy takes a program as a file, not as a function")
        case "program":
            question.program()
            subject = [os.path.basename(subject), _programs.read_source(subject)]
        case "netlist":
            subject = zlib.compress(subject._netlist.to_bytes(), 1)
        case "set":
            subject = _pack_keys(subject, question.inputs["pad_to"])
    return vars(question) | {"subject": subject}


def to_question(job: dict[str, Any]) -> Question:
    """The only code that an embassy runs is its owner's."""
    subject = job["subject"]
    match job["facts"]["kind"]:
        case "program":
            subject = _programs.main_in(subject[1], subject[0], _MODULE)
        case "netlist":
            subject = Circuit(_core.Circuit.from_bytes(zlib.decompress(subject)))
        case "set":
            subject = _unpack_keys(subject)
    return Question(**job | {"subject": subject})


def _pack_keys(keys: Any, pad_to: int | None) -> dict[str, Any]:
    """With `pad_to`, the size shows only that, or else the rows if they are more."""
    # Keys are numbered in the order of their rows, so most steps are 1.
    steps = np.diff(keys.groups, prepend=np.int32(0)).astype("<i4")
    groups = np.pad(steps, (0, max((pad_to or 0) - len(steps), 0))).tobytes()
    return {
        **vars(keys),
        "digests": np.pad(keys.digests, [(0, max((pad_to or 0) - len(keys.digests), 0)), (0, 0)]),
        "groups": zlib.compress(groups, 1 if pad_to is None else 0),
        "counts": [len(keys.digests), len(steps)],
    }


def _unpack_keys(packed: dict[str, Any]) -> Any:
    from hushgate.apps._keys import Keys

    keys, rows = packed.pop("counts")
    steps = np.frombuffer(zlib.decompress(packed["groups"]), "<i4")[:rows]
    packed.update(digests=packed["digests"][:keys], groups=np.cumsum(steps, dtype=np.int32))
    return Keys(**packed)


def answered(question: Question, answer: Any, stats: dict[str, Any]) -> dict[str, Any]:
    """Matching rows go back as one bit each."""
    sys.modules.pop(_MODULE, None)
    result = {
        "name": question.name,
        "facts": question.facts,
        "answer": answer,
        "stats": dict(stats),
    }
    if question.facts["kind"] == "set" and "rows" in answer:
        is_match = np.zeros(max(len(question.subject.groups), question.inputs["pad_to"] or 0), bool)
        is_match[answer["rows"]] = True
        result |= {
            "answer": answer | {"rows": np.packbits(is_match)},
            "keys": hash_of(question.subject),
        }
    return result


def failed(error: BaseException) -> dict[str, Any]:
    """The whole message, since only the owner reads it."""
    kind = next((name for name in _ERRORS if isinstance(error, getattr(_errors, name))), None)
    return {"error": kind, "message": str(error) if kind else user_traceback(error)}


def answer_in(job: str, result: dict[str, Any]) -> Any:
    """What `Client._ask` would have returned, or raised."""
    if "error" in result:
        if result["error"] in _ERRORS:
            raise getattr(_errors, result["error"])(f"job {job} failed: {result['message']}")
        raise RuntimeError(f"the program of job {job} raised this:\n{result['message']}")
    answer = result["answer"]
    if "keys" in result:
        return answer | {"rows": np.flatnonzero(np.unpackbits(answer["rows"]))}
    return answer


def hash_of(keys: Any) -> str:
    """Tells whether a file still has the rows that a job was made from."""
    return hashlib.sha256(keys.digests.tobytes() + keys.groups.astype("<i4").tobytes()).hexdigest()
