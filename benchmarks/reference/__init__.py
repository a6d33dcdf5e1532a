"""The reference results of docs/benchmark.md. From the repository's root: python -m benchmarks.reference"""
