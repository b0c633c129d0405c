"""llama.cpp as a peer: write a BERT or DistilBERT encoder as GGUF, and run it on token ids."""

import ctypes
import queue

import gguf
import llama_cpp
import numpy as np

_TYPES = {"Q8_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0, "Q4_0": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0}
_TOKENS_AT_ONCE, _TEXTS_AT_ONCE = 2048, 16
_SILENT = llama_cpp.llama_log_callback(lambda *_: None)

llama_cpp.llama_log_set(_SILENT, None)
llama_cpp.llama_backend_init()


def write(model, kind, path):
    """Tensors get llama.cpp's own names, and its own quantizer chooses their types."""
    config, exact = model.config, path.with_name("float.gguf")
    writer = gguf.GGUFWriter(exact, "bert")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(getattr(config, "intermediate_size", None) or config.hidden_dim)
    writer.add_head_count(config.num_attention_heads)
    writer.add_layer_norm_eps(getattr(config, "layer_norm_eps", 1e-12))
    writer.add_causal_attention(False)
    writer.add_tokenizer_model("none")  # it gets ids from the same tokenizer as the other peers
    writer.add_vocab_size(config.vocab_size)
    writer.add_token_type_count(getattr(config, "type_vocab_size", 1))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config.num_hidden_layers)
    for name, tensor in model.base_model.state_dict().items():
        if not name.startswith("pooler"):
            writer.add_tensor(names.get_name(name, (".weight", ".bias")), tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = _TYPES[kind]
    if llama_cpp.llama_model_quantize(bytes(exact), bytes(path), ctypes.byref(settings)):
        raise RuntimeError(f"llama.cpp could not quantize {exact}")


def encoder(path, threads, streams):
    """A function from rows of ids to their hidden states, padded with zeros."""
    model = llama_cpp.llama_model_load_from_file(
        bytes(path), llama_cpp.llama_model_default_params()
    )
    width, settings = llama_cpp.llama_model_n_embd(model), llama_cpp.llama_context_default_params()
    settings.embeddings, settings.pooling_type = True, llama_cpp.LLAMA_POOLING_TYPE_NONE
    settings.n_ctx = settings.n_batch = settings.n_ubatch = _TOKENS_AT_ONCE
    settings.n_seq_max, settings.kv_unified = _TEXTS_AT_ONCE, True
    settings.n_threads = settings.n_threads_batch = threads
    idle = queue.SimpleQueue()
    for _ in range(streams):
        batch = llama_cpp.llama_batch_init(_TOKENS_AT_ONCE, 0, 1)
        idle.put((llama_cpp.llama_init_from_model(model, settings), batch))

    def run(rows):
        context, batch = idle.get()
        batch.n_tokens = count = sum(map(len, rows))
        if count > _TOKENS_AT_ONCE:
            raise ValueError(f"a batch has {count} tokens")
        places = [(text, at) for text, ids in enumerate(rows) for at in range(len(ids))]
        tokens, positions, owners, wanted = batch.token, batch.pos, batch.seq_id, batch.logits
        for k, (text, at) in enumerate(places):
            tokens[k], positions[k], owners[k][0] = rows[text][at], at, text
            batch.n_seq_id[k] = wanted[k] = 1
        if llama_cpp.llama_encode(context, batch):
            raise RuntimeError("llama.cpp failed on a batch")
        found = np.ctypeslib.as_array(llama_cpp.llama_get_embeddings(context), (count, width))
        states = np.zeros((len(rows), max(map(len, rows)), width), np.float32)
        states[tuple(zip(*places, strict=True))] = found
        idle.put((context, batch))
        return states

    return run
