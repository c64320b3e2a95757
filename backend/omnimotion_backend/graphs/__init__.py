"""A model's layers as ONNX graphs, which run without torch and take their weights from the checkpoint."""
