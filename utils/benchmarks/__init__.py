"""The modules behind utils/benchmark.

The command itself needs only the standard library. The modules that need more, such as
`export`, `sample` and `engines`, run as processes of their own.
"""
