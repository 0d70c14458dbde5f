"""Checks the embeddings that the example wrote against ONNX Runtime's: check_embeddings.py MODEL.jar EMBEDDINGS.npz."""
import sys
import zipfile

import numpy as np
import onnxruntime

model = onnxruntime.InferenceSession(zipfile.ZipFile(sys.argv[1]).read("all-minilm-l6-v2.onnx"))
ours = np.load(sys.argv[2])
tokens = ours["tokens"]
mask = (tokens > 0).astype(np.int64)
vectors = model.run(["last_hidden_state"], {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens})[0]
sums = (vectors * mask[..., None]).sum(1)
difference = np.abs(sums / np.linalg.norm(sums, axis=1, keepdims=True) - ours["embeddings"]).max()
print(f"The largest difference is {difference:.1e}.")
sys.exit(0 if difference < 1e-5 else 1)
