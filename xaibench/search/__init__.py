"""The parts from which dfest and dfest-plus are built."""
