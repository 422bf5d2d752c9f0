"""The local search: descents over neighbouring clusters, for rays that move many features.

Its terms:

- A *step* changes one feature of a cluster by one, such as from 0 to +1. It *helps* if the new
  cluster flips nearer.
- A *descent* takes helpful steps from a *base* cluster until none is left, at a local *optimum*.
- A *late step* is one that helps only after others have been taken. Late steps show that features
  interact.

``plan.py`` is the place to start reading.
"""
