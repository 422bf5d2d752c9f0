"""The searches behind ``dfest`` and ``dfest-plus``. docs/dfest.md explains them with an example.

- ``nearest.py`` is dfest-plus, and chooses between the two packages below.
- ``surrogate/`` predicts the model along rays from all queries so far. It allows for rays that flip
  back, and suits trained models and a low ``max_order``.
- ``local/`` descends from cluster to neighbouring cluster, and suits rays that move many features.
- ``ledger.py``, ``frontier.py``, ``neighbours.py`` and ``precursors.py`` serve both ``local/`` and
  ``dfest``, whose answers must not change.
"""
