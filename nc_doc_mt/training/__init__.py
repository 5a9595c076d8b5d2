"""Training: one loop for every model. Only `registered` imports TensorFlow."""

import os

# TensorFlow only reads the data, so what it says of CUDA and oneDNN as it starts is beside the
# point. A level of 1 is not the user's choice: importing JAX sets it.
if os.environ.get("TF_CPP_MIN_LOG_LEVEL", "1") == "1":
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
