"""The kernels as built for AVX2."""
