"""Asking a model: the tool loop, the gate and the vendors' SDKs."""
