"""Run the peers, tokenizer included. They stop at logits, or at the pooled hidden states.

For a whole file each gets batches sorted by length, one batch on each core, which is the way
that OpenVINO and CTranslate2 advise for throughput and the faster one for ONNX Runtime.
"""

import queue
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from bench.peer_models import CTRANSLATE, LLAMA, NNCF, padded
from edgebert_runtime.engines.openvino_engine import import_openvino

_BATCH_SIZE = 16


class Runner:
    def __init__(self, peers, name, path, threads, streams):
        """So many calls run at once, each on so many threads."""
        opener = {NNCF: _openvino, CTRANSLATE: _ctranslate, **dict.fromkeys(LLAMA, _llama)}.get(
            name, _onnxruntime
        )
        self._run, self._peers = opener(peers, path, threads, streams), peers
        self._pools, self._streams = peers.key in ("albert", "minilm"), streams

    def __call__(self, text):
        return self._outputs([self._peers.tokenizer.encode(text)])[0]

    def raw(self, text):
        """The model's output, before pooling."""
        return self._run(self._peers.feed(text))[0]

    def batch(self, texts):
        encodings = self._peers.tokenizer.encode_batch(texts)
        order = sorted(range(len(texts)), key=lambda at: -len(encodings[at]))
        batches = (
            [encodings[at] for at in order[start : start + _BATCH_SIZE]]
            for start in range(0, len(order), _BATCH_SIZE)
        )
        with ThreadPoolExecutor(self._streams) as pool:
            outputs = [row for rows in pool.map(self._outputs, batches) for row in rows]
        return [outputs[at] for at in np.argsort(order)]

    def _outputs(self, encodings):
        feed = padded(encodings, self._peers.inputs)
        outputs = self._run(feed)
        if self._peers.key == "granite":
            return outputs[:, 0]
        if not self._pools:
            return outputs
        mask = feed["attention_mask"].astype(np.float32)
        return (mask[:, None] @ outputs)[:, 0] / mask.sum(axis=1, keepdims=True)


def _onnxruntime(peers, path, threads, streams):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Between calls, its threads would go on spinning on the cores of the next runner.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    types = {i.name: np.int32 if "int32" in i.type else np.int64 for i in session.get_inputs()}
    return lambda feed: session.run(
        None, {name: rows.astype(types[name], copy=False) for name, rows in feed.items()}
    )[0]


def _openvino(peers, folder, threads, streams):
    """With its default precision, which is bf16 around the int8 products where the CPU has it."""
    settings = {
        "PERFORMANCE_HINT": "LATENCY" if streams == 1 else "THROUGHPUT",
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": threads * streams,
        "ENABLE_CPU_PINNING": False,  # or it would move the thread that all share
    }
    compiled = import_openvino().Core().compile_model(folder / "model.xml", "CPU", settings)
    idle = queue.SimpleQueue()
    for _ in range(streams):
        idle.put(compiled.create_infer_request())

    def run(feed):
        request = idle.get()
        output = request.infer(feed)[0]
        idle.put(request)
        return output

    return run


def _ctranslate(peers, folder, threads, streams):
    import ctranslate2

    encoder = ctranslate2.Encoder(
        str(folder), compute_type="int8", inter_threads=streams, intra_threads=threads
    )
    return _with_head(peers, lambda rows: np.asarray(encoder.forward_batch(rows).last_hidden_state))


def _llama(peers, path, threads, streams):
    from bench import peer_llama

    return _with_head(peers, peer_llama.encoder(path, threads, streams))


def _with_head(peers, encode):
    """For a peer that holds the encoder alone. The head runs in NumPy."""
    weights = {name: tensor.detach().numpy() for name, tensor in peers.model.named_parameters()}

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def run(feed):
        lengths = feed["attention_mask"].sum(axis=1)
        x = encode([ids[:n] for ids, n in zip(feed["input_ids"].tolist(), lengths, strict=True)])
        if peers.key == "sst2":
            x = np.maximum(linear(x[:, 0], "pre_classifier"), 0)
        elif peers.key == "student":
            x = np.tanh(linear(x[:, 0], "bert.pooler.dense"))
        return linear(x, "classifier") if "classifier.weight" in weights else x

    return run
