"""Runs ONNX's backend suite on Plumb, and writes the coverage page."""
