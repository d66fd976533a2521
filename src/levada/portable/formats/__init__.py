"""File formats that Python reads or writes for either engine."""
