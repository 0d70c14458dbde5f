"""Times MiniLM in ONNX Runtime over the lengths of SentenceLengths: minilm.py MODEL.onnx."""
import os
import sys
import time

import numpy as np
import onnxruntime

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = len(os.sched_getaffinity(0))
model = onnxruntime.InferenceSession(sys.argv[1], options)
rows = [np.arange(1000, 1000 + length)[None] for length in np.random.default_rng(0).permutation(range(8, 208))]
sentences = [{"input_ids": row, "attention_mask": row * 0 + 1, "token_type_ids": row * 0} for row in rows]
for turn in (1, 2, 3):
    start = time.perf_counter()
    for sentence in sentences:
        model.run(None, sentence)
    print(f"round {turn}: {(time.perf_counter() - start) * 1e3 / len(sentences):.1f} ms for each length")
