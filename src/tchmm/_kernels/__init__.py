"""Compiled code, one job a file. `tchmm.kernels` chooses among its builds."""
