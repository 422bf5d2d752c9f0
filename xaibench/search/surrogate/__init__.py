"""The surrogate search: Bayesian optimisation over rays that move few features.

Its terms:

- A *move* is one feature going one way. Move 2·i lowers feature i, and move 2·i + 1 raises it.
- A *step* is how many units each of a ray's features has moved: the distance over √order.
- A row's *margin* is the log-odds of a flip, so it is above 0 where the label has changed.
- The *cutoff* is the k-th least distance at which a ray has been seen to flip.

``rounds.py`` has the loop, and is the place to start reading.
"""
