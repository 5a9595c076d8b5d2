"""Tiny training runs on the synthetic language."""

import json

from nc_doc_mt.checkpoints.load import load_model

TINY_TRANSFORMER = {
    "TransformerConfig.emb_dim": 16,
    "TransformerConfig.mlp_dim": 16,
    "TransformerConfig.num_heads": 2,
    "TransformerConfig.head_dim": 8,
    "TransformerConfig.num_layers": 1,
    "TransformerConfig.num_encoder_layers": 1,
}
TINY = {
    "TRAIN_STEPS": 8,
    "BATCH_SIZE": 8,
    "TASK_FEATURE_LENGTHS": {"inputs": 32, "context": 64, "targets": 32},
    "Run.log_period": 1,
    "Optimizer.warmup_steps": 2,
    "Development.max_batches": 1,
    "Development.bleu_sentences": 0,
    "Checkpoints.period": 4,
    "Checkpoints.select": "last",
    "LSTMConfig.emb_dim": 8,
    "LSTMConfig.hidden_dim": 8,
    **TINY_TRANSFORMER,
}


def command(data, folder, run="transformer_small", changes=None):
    bindings = {**TINY, "MIXTURE_OR_TASK_NAME": str(data), "MODEL_DIR": str(folder)}
    flags = [f"--gin.{name}={value!r}" for name, value in (bindings | (changes or {})).items()]
    return ["train", f"--gin_file=runs/{run}.gin", *flags]


def figures(folder, name="loss"):
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [row[name] for row in rows if name in row]


def parameters(folder):
    return load_model(folder).params
