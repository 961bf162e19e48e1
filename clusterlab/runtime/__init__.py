"""Shared infrastructure: errors, input limits, progress, threads and JIT compilation."""
