"""The Numba side of the compiler.

Numba types and lowers each function to unoptimised LLVM IR (`library`). Native objects (`kinds`,
`cells`, `attributes`), calls between marked functions (`callees`) and SIMD values (`vectors`) are
taught to it here, and `refusals` stops what would differ from Python. `pipeline`, `resolution`,
`scalars`, `borrowing` and `lowering` spare it work that would not change the machine code.
`entry` wraps the outermost function for Python, and `emit` optimises the whole once.
A port to another Numba starts at `internals`.
"""
