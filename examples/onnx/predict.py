"""python predict.py MODEL: answer each line's JSON string, or list of tokens, with onnxruntime."""

import json
import re
import sys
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
classes, steps = contract["classes"], {"lower": lambda: str.lower, "upper": lambda: str.upper}
steps["normalize"] = lambda form: partial(normalize, form)
steps["translate"] = lambda table: methodcaller("translate", str.maketrans(table))
steps["replace"] = lambda pattern, new: partial(re.compile(pattern).sub, new)
for value in contract["values"]:
    value["steps"] = [steps[name](*arguments) for name, *arguments in value.get("steps", [])]


def predict(given):
    strings, tensors = {"text": [" " * len(given) if isinstance(given, list) else given]}, {}
    for value in contract["values"]:
        name, found = value["name"], strings[value["of"]]
        if "pattern" in value:
            spans = [m.span() for m in re.finditer(value["pattern"], found[0].translate(letters))]
            found, tensors[name] = [found[0][i:j] for i, j in spans], np.int32(spans).reshape(-1, 2)
        for step in value["steps"]:
            found = map(step, found)
        strings[name] = given if name == "tokens" and isinstance(given, list) else list(found)
        if name in inputs and name not in tensors:
            tensors[name] = np.int32([p for s in strings[name] for p in (-1, *map(ord, s))])
    arrays = session.run(outputs, {name: tensors[name] for name in inputs})
    result = {name: array.tolist() for name, array in zip(outputs, arrays, strict=True)}
    if "spans" in result:
        result["spans"] = [[start, end, classes[i]] for start, end, i in result["spans"]]
    if "label" in result:
        index = result["label"]
        result["label"] = [classes[i] for i in index] if isinstance(index, list) else classes[index]
    return result


if __name__ == "__main__":
    for line in filter(bytes.strip, sys.stdin.buffer):
        print(json.dumps(predict(json.loads(line))), flush=True)
