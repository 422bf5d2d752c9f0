"""The study of "On the Instability of Local Posthoc Explanations".

`presets` says what to run, `study` runs it and `report` writes it up. Only `study` and what it
calls to perturb, train and explain need torch.
"""
