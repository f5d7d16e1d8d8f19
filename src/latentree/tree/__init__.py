"""The model: shape, parameters, kernels, EM, sampling and model files."""
