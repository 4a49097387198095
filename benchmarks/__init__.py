"""Benchmarks, run by scripts/benchmark. They are not part of the package, nor of CI."""
