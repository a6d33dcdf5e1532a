# A good Classic Bot in about a minute. docs/training.md lists every setting and its default.
version: 1
