"""Run an export's reference texts as one padded batch, with nothing of edgebert imported."""

import json
import os
import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino.tools.ovc"] = None  # it sends telemetry

folder = Path(sys.argv[1])
reference = json.loads((folder / "reference.json").read_text())
tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
tokenizer.enable_truncation(reference["max_length"])
tokenizer.enable_padding()
cases = reference["cases"]
batch = tokenizer.encode_batch([(c["text"], c["pair"]) if c["pair"] else c["text"] for c in cases])
inputs = {
    "input_ids": np.array([encoding.ids for encoding in batch]),
    "attention_mask": np.array([encoding.attention_mask for encoding in batch]),
    "token_type_ids": np.array([encoding.type_ids for encoding in batch]),
}
if (folder / "onnx").exists():
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / "onnx/model.onnx")
    names = [entry.name for entry in session.get_inputs()]
    outputs = session.run(None, {name: inputs[name] for name in names})[0]
else:
    import openvino

    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(folder / "openvino_model.xml", "CPU", settings)
    names = [port.any_name for port in model.inputs]
    outputs = model({name: inputs[name] for name in names})[0]

assert not [name for name in sys.modules if name.startswith("edgebert")]
found = []
for encoding, output in zip(batch, outputs, strict=True):
    tokens = sum(encoding.attention_mask)
    found.append(
        {
            "input_ids": encoding.ids[:tokens],
            "token_type_ids": encoding.type_ids[:tokens],
            "offsets": encoding.offsets[:tokens],
            "output": (output[:tokens] if output.ndim == 2 else output).tolist(),
        }
    )
print(json.dumps({"inputs": names, "cases": found}))
