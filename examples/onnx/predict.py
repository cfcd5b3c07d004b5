"""python predict.py MODEL: answer each line's JSON string, or list of tokens, with onnxruntime."""

import json
import re
import sys
from codecs import getencoder
from functools import partial
from operator import methodcaller
from unicodedata import normalize

import numpy as np
import onnxruntime

(options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[1], options)
inputs, outputs = ([x.name for x in own] for own in (session.get_inputs(), session.get_outputs()))
contract = json.loads(session.get_modelmeta().custom_metadata_map["skrnn"])
letters = "".join(map(str.__mul__, contract["alphabet"]["letters"], contract["alphabet"]["counts"]))
label, all_ascii = np.array(contract["classes"], object).take, bytes(range(128)).decode()
to_utf32, steps = getencoder("utf-32-le"), {"lower": lambda: str.lower, "upper": lambda: str.upper}
steps["normalize"] = lambda form: partial(normalize, form)
steps["translate"] = lambda table: methodcaller("translate", str.maketrans(table))
steps["replace"] = lambda pattern, new: partial(re.compile(pattern).sub, new)
for value in contract["values"]:
    value["steps"] = [steps[name](*arguments) for name, *arguments in value.get("steps", [])]
    value["ascii_steps"] = [step for step in value["steps"] if step(all_ascii) != all_ascii]


def predict(given):
    strings, tensors = {"text": [" " * len(given) if isinstance(given, list) else given]}, {}
    for value in contract["values"]:
        name, found = value["name"], strings[value["of"]]
        if "pattern" in value:
            spans = [m.span() for m in re.finditer(value["pattern"], found[0].translate(letters))]
            found, tensors[name] = [found[0][i:j] for i, j in spans], np.int32(spans).reshape(-1, 2)
        for step in value["ascii_steps" if all(map(str.isascii, found)) else "steps"]:
            found = map(step, found)
        strings[name] = given if name == "tokens" and isinstance(given, list) else list(found)
        if name in inputs and name not in tensors:
            points = [to_utf32(s, "surrogatepass")[0] for s in strings[name]]
            tensors[name] = np.frombuffer(b"\xff\xff\xff\xff".join([b"", *points]), "<i4")
    result = dict(zip(outputs, session.run(outputs, {n: tensors[n] for n in inputs}), strict=True))
    if "spans" in result:
        return {"spans": [[start, end, label(i)] for start, end, i in result["spans"].tolist()]}
    return {k: np.asarray(label(x) if k == "label" else x).tolist() for k, x in result.items()}


if __name__ == "__main__":
    for line in filter(bytes.strip, sys.stdin.buffer):
        print(json.dumps(predict(json.loads(line))), flush=True)
