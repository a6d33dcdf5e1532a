"""The reference results of docs/results/benchmark.md. From the repository's root: python -m benchmarks.reference"""
