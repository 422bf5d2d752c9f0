"""Tables and models as users have them, behind one interface each."""
