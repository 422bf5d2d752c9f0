"""The DFEST against LIME table of Kelly and Jiang (2023): a reproduction, and an audit."""
