"""Reviews of objects that are legal, but hard on a JSON library."""

import json

from . import objects as o


def _nested(leaf, depth=100):
    return {"a": _nested(leaf, depth - 1), "b": [0]} if depth else leaf


# Each makes a providerSpec around a 0 or a 1, which is the only difference between two of them.
AWKWARD = {
    "3 MiB": lambda bit: {"list": [0] * 1_570_000 + [bit]},
    "50,000 keys": lambda bit: {f"key-{i:05}": 0 for i in range(50_000)} | {"last": bit},
    "100 levels": _nested,
    "NUL": lambda bit: {"text": f"a\0{bit}"},
    "64-bit integers": lambda bit: {"id": 2**63 - 1 - bit},
}


def awkward_review(namespace, shape, edited):
    base = o.machine_class(namespace, metadata={"annotations": {"mcm-keeper/generation": "7"}})
    new, old = (base | {"providerSpec": AWKWARD[shape](bit)} for bit in (int(edited), 0))
    return json.dumps(o.review(new, old), separators=(",", ":")).encode()
