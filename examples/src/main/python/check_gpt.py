"""Runs the model that the TrainGpt example wrote in TensorFlow, and compares its logits: check_gpt.py FOLDER."""
import sys

import numpy as np
import tensorflow as tf

sample = np.load(f"{sys.argv[1]}/sample.npz")
model = tf.saved_model.load(f"{sys.argv[1]}/model")
logits = model.signatures["serving_default"](tokens=tf.constant(sample["tokens"]))["logits"]
print(f"largest difference from Java's logits: {np.max(np.abs(logits - sample['logits'])):.1e}")
