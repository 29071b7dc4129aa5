"""Layers and kernels. They take tensors and numbers, never a config.

Axis names: `words` counts the words of all sentences of a batch, end to end with no padding;
`width` is a span's last word minus its first; `k` counts the spans chosen at each first word.
"""
