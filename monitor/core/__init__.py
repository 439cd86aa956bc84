"""The join and the counting. Pure numpy: the time and the storage are passed in."""
